#include "sandbox/inspector/undo/ignored.h"

#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/undo/journal_follower.h"

enum { PATHSPECS_MAX = 256 }; /* past it, git lists the whole repository */

/* The nearest folder above path that has a .git, for the caller to free; or NULL. */
static char *find_top(const struct evidence_view *view, const char *path)
{
	char *folder = mem_strdup(path);
	bool found = false;

	while (!found && path_go_up(folder)) {
		char *marker = path_resolve(folder, ".git");

		found = disk_has(view, marker);
		free(marker);
	}
	if (found)
		return folder;
	free(folder);
	return NULL;
}

static bool is_within_workspace(const struct plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->workspace.count; i++)
		if (path_within(path, plan->workspace.items[i]) &&
		    !text_is(path, plan->workspace.items[i]))
			return true;
	return false;
}

static void *find_at_or_above(const struct map *map, const char *path)
{
	char *above = mem_strdup(path);
	void *found = map_get(map, above);

	while (!found && path_go_up(above))
		found = map_get(map, above);
	free(above);
	return found;
}

/* The targets of one repository. */
struct group {
	struct repository *repository;
	struct strlist pathspecs;
};

static void group_free(void *group)
{
	strlist_release(&((struct group *)group)->pathspecs);
	free(group);
}

/* Fills a map of groups, and a list of their keys. */
static void group_targets(const struct ignored *ignored, struct map *groups, struct strlist *tops)
{
	for (size_t i = 0; i < ignored->targets->count; i++) {
		const char *path = ignored->targets->items[i];
		char *top = find_top(ignored->view, path);
		struct group *group = top ? map_get_or_add(groups, top, sizeof(*group)) : NULL;

		if (group && !group->repository) {
			group->repository =
				repository_find(ignored->view, top, NULL, NULL, REPOSITORY_PLACE);
			strlist_add(tops, top);
		}
		if (group)
			strlist_take(&group->pathspecs, mem_printf(":(literal)%s", path));
		free(top);
	}
}

static int ask(const struct group *group, char *const *command, struct buf *output)
{
	struct strlist arguments = STRLIST_INIT;

	strlist_add_all(&arguments, command);
	if (group->pathspecs.count <= PATHSPECS_MAX)
		strlist_add_all(&arguments, group->pathspecs.items);
	int rc = repository_ask(group->repository, (const char *const *)arguments.items, output,
				ERROR_IGNORED);
	strlist_release(&arguments);
	return group->repository->top ? rc : -1;
}

static bool run_has_changed(const struct evidence_view *view, const char *folder, const char *name)
{
	char *path = path_expand(folder, name), *real = disk_real_path(view, path);
	bool changed = journal_follower_has(view->journal, path) ||
		       journal_follower_has(view->journal, real);

	free(real);
	free(path);
	return changed;
}

/* The rules that are not in a .gitignore, and the settings that name their file. */
static bool has_fresh_excludes(struct repository *repository)
{
	const struct evidence_view *view = repository->view;
	const char *named = repository_get(repository, "core.excludesfile");
	char *config = path_from_env("XDG_CONFIG_HOME", ".config");
	bool fresh = run_has_changed(view, repository->common_dir, "info/exclude") ||
		     (named ? run_has_changed(view, repository->top, named)
			    : run_has_changed(view, config, "git/ignore"));

	for (size_t i = 0; i < repository->setting_count; i++) {
		const struct git_setting *setting = &repository->settings[i];

		fresh |= text_is(setting->name, "core.excludesfile") && setting->file &&
			 run_has_changed(view, repository->top, setting->file);
	}
	free(config);
	return fresh;
}

static bool has_fresh_gitignore(const struct repository *repository, const char *path)
{
	char *folder = mem_strdup(path);
	bool fresh = false;

	while (!fresh && path_go_up(folder) && path_within(folder, repository->top))
		fresh = run_has_changed(repository->view, folder, ".gitignore");
	free(folder);
	return fresh;
}

/* git names a folder only if a pattern matches the folder itself. */
static void read_entries(struct ignored *ignored, const struct group *group)
{
	static char *const status[] = { "status",
					"--porcelain",
					"-z",
					"--no-renames",
					"--untracked-files=normal",
					"--ignore-submodules=all",
					"--ignored=matching",
					NULL };
	struct repository *repository = group->repository;
	struct buf entries = BUF_INIT;

	repository_read_settings(repository);
	if (ask(group, status, &entries) < 0)
		buf_release(&entries);
	const bool fresh = entries.len && has_fresh_excludes(repository);
	for (size_t at = 0; at < entries.len; at += strlen(entries.data + at) + 1) {
		if (!text_starts(entries.data + at, "!! "))
			continue;
		char *path = path_resolve(repository->top, entries.data + at + strlen("!! "));
		if (is_within_workspace(ignored->view->plan, path))
			*(enum ignoring *)map_get_or_add(&ignored->entries, path,
							 sizeof(enum ignoring)) =
				fresh || has_fresh_gitignore(repository, path) ? IGNORING_FRESH
									       : IGNORING_SETTLED;
		free(path);
	}
	buf_release(&entries);
}

enum ignoring ignored_find(struct ignored *ignored, const char *path)
{
	struct strlist tops = STRLIST_INIT;
	struct map groups = { 0 };

	if (!ignored->has_entries)
		group_targets(ignored, &groups, &tops);
	ignored->has_entries = true;
	for (size_t i = 0; i < tops.count; i++)
		read_entries(ignored, map_get(&groups, tops.items[i]));
	map_release(&groups, group_free);
	strlist_release(&tops);
	const enum ignoring *found = find_at_or_above(&ignored->entries, path);
	return found ? *found : IGNORING_NONE;
}

void ignored_release(struct ignored *ignored)
{
	map_release(&ignored->entries, free);
}

static bool tracks_nothing(const struct group *group, const struct map *targets)
{
	struct buf names = BUF_INIT;
	bool nothing = ask(group, (char *[]){ "ls-files", "-z", "--full-name", NULL }, &names) == 0;

	for (size_t at = 0; nothing && at < names.len; at += strlen(names.data + at) + 1) {
		char *path = path_resolve(group->repository->top, names.data + at);

		nothing = !find_at_or_above(targets, path);
		free(path);
	}
	buf_release(&names);
	return nothing;
}

bool ignored_tracks_nothing(const struct ignored *ignored)
{
	struct strlist tops = STRLIST_INIT;
	struct map groups = { 0 }, targets = { 0 };
	bool nothing = true;

	for (size_t i = 0; i < ignored->targets->count; i++)
		map_put(&targets, ignored->targets->items[i], ignored->targets->items[i]);
	group_targets(ignored, &groups, &tops);
	for (size_t i = 0; i < tops.count && nothing; i++)
		nothing = tracks_nothing(map_get(&groups, tops.items[i]), &targets);
	map_release(&groups, group_free);
	map_release(&targets, NULL);
	strlist_release(&tops);
	return nothing;
}

/* git repeats each argument that it ignores, and none that holds a tracked file. */
char *ignored_find_highest(const struct evidence_view *view, const char *path)
{
	char *top = is_within_workspace(view->plan, path) ? find_top(view, path) : NULL;
	struct strlist arguments = STRLIST_INIT;
	struct buf lines = BUF_INIT;
	char *highest = NULL;

	if (!top)
		return NULL;
	strlist_add_all(&arguments,
			(char *[]){ "-c", "core.quotePath=false", "check-ignore", NULL });
	for (const char *at = path + strlen(top); (at = strchr(at + 1, '/'));)
		strlist_take(&arguments, mem_strndup(path, (size_t)(at - path)));
	strlist_take(&arguments, mem_printf("%s%s", path, disk_has(view, path) ? "" : "/"));
	if (repository_ask(repository_find(view, top, NULL, NULL, REPOSITORY_PLACE),
			   (const char *const *)arguments.items, &lines, ERROR_IGNORED) == 0 &&
	    *buf_text(&lines) == '/') {
		buf_set_len(&lines, strcspn(lines.data, "\n"));
		highest = path_resolve(NULL, lines.data);
	}
	if (highest && !(path_within(path, highest) && is_within_workspace(view->plan, highest))) {
		free(highest);
		highest = NULL;
	}
	strlist_release(&arguments);
	buf_release(&lines);
	free(top);
	return highest;
}
