/* What a delete would remove, at most. */
#include "sandbox/inspector/evidence/facts.h"

#include "policy/rules/file_use.h"
#include "sandbox/inspector/evidence/git_evidence.h"

enum { TARGETS_SHOWN = 10, NAMES_SHOWN = 10 };

struct tree_count {
	size_t root_len;
	json_int_t files, folders, bytes;
	bool closed, has_repository;
	json_t *names;
};

static bool count_entry(const char *path, const struct stat *status, void *arg)
{
	struct tree_count *tree = arg;

	tree->closed |= !status;
	if (!status)
		return false;
	tree->has_repository |= text_is(path_name(path), ".git");
	*(S_ISDIR(status->st_mode) ? &tree->folders : &tree->files) += 1;
	tree->bytes += S_ISREG(status->st_mode) ? status->st_size : 0;
	if (path[tree->root_len] && !strchr(path + tree->root_len + 1, '/') &&
	    json_array_size(tree->names) < NAMES_SHOWN)
		json_array_append_new(tree->names, jsonx_text(path_name(path)));
	return true;
}

json_t *facts_describe_tree(const char *path, const struct evidence_view *view, size_t *budget)
{
	char *folder = disk_real_folder(view, path),
	     *target = path_resolve(folder, path_name(path));
	struct tree_count tree = { .root_len = strlen(target), .names = json_array() };
	bool whole = disk_walk(view, target, budget, count_entry, &tree);
	json_t *item = json_pack("{s:o,s:I,s:I,s:I,s:O*,s:o*,s:o*}", "path", jsonx_text(target),
				 "files", tree.files, "folders", tree.folders, "bytes", tree.bytes,
				 "names", json_array_size(tree.names) ? tree.names : NULL,
				 "has_repository", tree.has_repository ? json_true() : NULL,
				 "incomplete", !whole || tree.closed ? json_true() : NULL);

	json_decref(tree.names);
	free(target);
	free(folder);
	return item;
}

struct delete_list {
	json_t *details;
	const struct evidence_view *view;
	struct git_evidence *git;
	size_t budget;
	size_t count;    /* with those that are not shown */
	const char *why; /* of the first target that is unknown */
	const char *unshown_why;
};

/* Takes item. */
static void add_item(struct delete_list *list, json_t *item)
{
	if (list->count++ < TARGETS_SHOWN)
		facts_add_item(list->details, "deletes", item);
	else
		json_decref(item);
}

/* An unknown target has no counts of its own, which would read as facts. Takes now. */
static void add_unknown(struct delete_list *list, const char *path, json_t *now, const char *why)
{
	json_t *item = json_pack("{s:o,s:o}", "path", jsonx_text(path), "unknown", jsonx_text(why));

	if (now) {
		json_object_del(now, "path");
		json_object_set_new(item, "now", now);
	}
	if (list->count >= TARGETS_SHOWN)
		list->unshown_why = why;
	add_item(list, item);
}

static void add_path(struct delete_list *list, const char *path, const char *why)
{
	git_evidence_add_removed(list->git, path);
	if (list->count >= TARGETS_SHOWN) {
		list->count++;
		list->unshown_why = why ? why : list->unshown_why;
		return;
	}
	json_t *tree = facts_describe_tree(path, list->view, &list->budget);
	char *real = mem_strdup(jsonx_get_text(tree, "path"));

	if (why)
		add_unknown(list, real, tree, why);
	else
		add_item(list, tree);
	free(real);
}

static void add_word(struct delete_list *list, struct changes *changes, const struct part *part,
		     const struct word *word, const char *why)
{
	struct strlist paths = STRLIST_INIT;
	const char *changed = changes_find_paths(changes, part, word, ASPECT_AT_MOST, &paths);
	size_t before = list->count;

	why = why ? why : changed;
	list->why = list->why ? list->why : why;
	for (size_t i = 0; i < paths.count; i++)
		if (!why || disk_has(list->view, paths.items[i]))
			add_path(list, paths.items[i], why);
	if (why && list->count == before)
		add_unknown(list, word->text, NULL, why);
	strlist_release(&paths);
}

static void add_part(struct delete_list *list, struct changes *changes, const struct part *part)
{
	struct file_use use;
	const char *why = NULL;

	file_use_init(&use, part);
	if (use.deleted.count && use.has_unlisted_option)
		why = changes_blame(changes, part, "has an option that is not modelled");
	for (size_t i = 0; i < use.deleted.count; i++)
		if (list->count < DISK_MAX_ENTRIES)
			add_word(list, changes, part, &use.deleted.items[i], why);
		else
			list->unshown_why = "there are too many to count";
	file_use_release(&use);
}

void deletes_add(json_t *details, const struct action *action, struct changes *changes,
		 struct git_evidence *git)
{
	struct delete_list list = { details, changes->view, git, .budget = DISK_MAX_ENTRIES };

	if (action->kind == ACTION_FILE && action->op == FILE_DELETE)
		add_path(&list, action->path, NULL);
	for (const struct part *part = changes->script->parts;
	     part && action->kind == ACTION_COMMAND; part = part->next)
		add_part(&list, changes, part);
	if (git->count && !git->unknown)
		git->unknown = list.why;
	if (list.count > TARGETS_SHOWN)
		facts_add_item(details, "deletes",
			       json_pack("{s:I,s:o*}", "more_paths",
					 (json_int_t)(list.count - TARGETS_SHOWN), "unknown",
					 list.unshown_why ? jsonx_text(list.unshown_why) : NULL));
	if (!list.count && action->subtree && !text_is(path_name(action->path), ".git"))
		json_object_set_new(details, "subtree",
				    facts_describe_tree(action->path, list.view, &list.budget));
}
