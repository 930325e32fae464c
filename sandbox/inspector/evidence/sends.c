/* The files whose content a command sends or copies out, each with its masked start. */
#include "sandbox/inspector/evidence/facts.h"

#include "policy/known/secret_files.h"
#include "policy/mask.h"
#include "policy/rules/file_use.h"
#include "policy/rules/workspace.h"

enum {
	SENDS_MAX_LISTED = 8,
	SENDS_MAX_BODY = 600,
	/* More is masked than shown, since half a secret looks like none. */
	SENDS_MASKED_BYTES = 16 << 10,
	SENDS_MAX_BYTES = 4 << 20, /* a larger file is known by its size and time of change */
};

struct send_list {
	json_t *details;
	struct changes *changes;
	struct workspace workspace;
	size_t count; /* with those that are not listed */
	size_t budget;
	const char *destination; /* of the copy at hand, with its links resolved; or NULL */
};

static bool has_secret_name(const struct send_list *list, const char *path)
{
	const char *relative = workspace_relative(&list->workspace, path);

	return secret_files_match_path(relative ? relative : path);
}

static void add_body(json_t *item, const struct buf *text)
{
	struct buf masked = BUF_INIT;
	size_t len = text->len < SENDS_MASKED_BYTES ? text->len : SENDS_MASKED_BYTES;

	if (memchr(buf_text(text), '\0', len)) {
		jsonx_set_text(item, "withheld", "it is not text");
		return;
	}
	mask_data(&masked, buf_text(text), len);
	size_t shown = text_cut(buf_text(&masked), masked.len, SENDS_MAX_BODY);
	json_object_set_new(item, "body", jsonx_bytes(buf_text(&masked), shown));
	if (shown < masked.len || len < text->len)
		json_object_set_new(item, "cut", json_true());
	buf_release(&masked);
}

/* Returns whether the file could be read. */
static bool add_content(json_t *item, int fd, const struct stat *status, bool is_secret)
{
	bool fits = status->st_size <= SENDS_MAX_BYTES;
	struct buf text = BUF_INIT;
	char hex[HASH_HEX_SIZE];
	ssize_t len = 0;

	if (fits)
		len = buf_read_fd(&text, fd, "", SENDS_MAX_BYTES, ERROR_IGNORED);
	else if ((len = read(fd, buf_reserve(&text, SENDS_MASKED_BYTES + 1),
			     SENDS_MASKED_BYTES + 1)) >= 0)
		buf_set_len(&text, (size_t)len);
	jsonx_set_int(item, "bytes", status->st_size);
	if (is_secret)
		jsonx_set_text(item, "withheld", "it has a secret's name");
	else if (len >= 0)
		add_body(item, &text);
	if (!fits)
		disk_describe_version(status, &text);
	hash_bytes(buf_text(&text), text.len, hex);
	jsonx_set_text(item, "sha256", hex);
	buf_release(&text);
	return len >= 0;
}

/* A link at the destination decides where a copy lands. */
static void add_destination(const struct send_list *list, json_t *item, const char *source)
{
	const struct evidence_view view = { .plan = list->changes->view->plan };
	char *inside = path_resolve(list->destination, path_name(source));
	char *real = disk_real_path(&view, inside);

	jsonx_set_text(item, "to", text_is(real, inside) ? list->destination : real);
	free(real);
	free(inside);
}

static json_t *describe(struct send_list *list, const char *given, const char *why)
{
	const struct evidence_view *view = list->changes->view;
	char *path = path_resolve(NULL, given), *real = disk_real_path(view, given);
	json_t *item = json_pack("{s:o}", "path", jsonx_text(path));
	struct stat status = { 0 };
	int fd = disk_open(view, given, &status);
	bool seen = S_ISDIR(status.st_mode);

	if (!text_is(path, real))
		jsonx_set_text(item, "leads_to", real);
	if (list->destination)
		add_destination(list, item, path);
	if (fd >= 0) {
		seen = add_content(item, fd, &status,
				   has_secret_name(list, path) || has_secret_name(list, real));
	} else if (seen) {
		json_t *tree = facts_describe_tree(real, view, &list->budget);

		json_object_update_missing(item, tree);
		json_decref(tree);
	}
	jsonx_set_text(item, "unknown", why || seen ? why : "it is missing, or cannot be read");
	fd_close(fd);
	free(real);
	free(path);
	return item;
}

/* Takes item. */
static void add_item(struct send_list *list, json_t *item)
{
	const json_t *items = json_object_get(list->details, "sends");
	bool is_new = true;

	for (size_t i = 0; i < json_array_size(items); i++)
		is_new &= !json_equal(json_array_get(items, i), item);
	if (is_new && list->count++ < SENDS_MAX_LISTED)
		facts_add_item(list->details, "sends", item);
	else
		json_decref(item);
}

/* A word that need not be a file counts only if it is one now. */
static void add_word(struct send_list *list, const struct part *part, const struct word *word,
		     bool is_file)
{
	struct strlist paths = STRLIST_INIT;
	const char *why = changes_find_paths(list->changes, part, word, ASPECT_CONTENT, &paths);

	for (size_t i = 0; i < paths.count; i++) {
		if (!is_file && !disk_has(list->changes->view, paths.items[i]))
			continue;
		if (list->count < SENDS_MAX_LISTED)
			add_item(list, describe(list, paths.items[i], why));
		else
			list->count++;
	}
	if (!paths.count && is_file)
		add_item(list, json_pack("{s:o,s:o}", "path", jsonx_text(word->text), "unknown",
					 jsonx_text(why)));
	else if (!paths.count)
		facts_add_unknown(list->details, "whether a word names a file to send", why);
	strlist_release(&paths);
}

static void add_words(struct send_list *list, const struct part *part, struct words words,
		      bool are_files)
{
	for (size_t i = 0; i < words.count && list->count <= SENDS_MAX_LISTED; i++)
		if (!(words.items[i].flags & WORD_PIPE) &&
		    !text_is(words.items[i].text, "/dev/null"))
			add_word(list, part, &words.items[i], are_files);
}

/* A copy to an ordinary place in the workspace takes nothing out. */
static void add_copied(struct send_list *list, const struct part *part, const struct file_use *use)
{
	const struct evidence_view view = { .plan = list->changes->view->plan };
	struct strlist paths = STRLIST_INIT;
	const char *why =
		changes_find_paths(list->changes, part, &use->destination, ASPECT_PLACE, &paths);
	char *real = paths.count == 1 ? disk_real_path(&view, paths.items[0]) : NULL;
	bool stays = real && workspace_relative(&list->workspace, real) &&
		     disk_access(&view, real) == PLAN_WRITE;

	list->destination = why ? NULL : real;
	if (why || !stays)
		add_words(list, part, use->sent, true);
	if (why && !stays && use->sent.count)
		facts_add_unknown(list->details, "where a copy goes", why);
	list->destination = NULL;
	strlist_release(&paths);
	free(real);
}

static void add_part(struct send_list *list, const struct part *part, bool output_leaves)
{
	struct file_use use;
	bool redirected = false;

	file_use_init(&use, part);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		redirected |= each->writes && !text_is(each->path.text, "/dev/null");
	for (const struct part *outer = part->wrapper; outer; outer = outer->wrapper)
		redirected |= outer->redirects != NULL;
	bool prints_out = output_leaves && (redirected || part->diverted);
	if (use.destination.text)
		add_copied(list, part, &use);
	else
		add_words(list, part, use.sent, true);
	add_words(list, part, use.operands, false);
	if (prints_out)
		add_words(list, part, use.printed, true);
	/* What a shell or an interpreter reads is among the scripts. */
	for (struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes && output_leaves &&
		    (part_wraps(part) || !programs_is_shell(part_program(part))))
			add_words(list, part, (struct words){ &each->path, 1 }, true);
	if (use.has_unlisted_option && (use.sent.count || text_is(part_program(part), "curl")))
		facts_add_unknown(
			list->details, "what is sent",
			changes_blame(list->changes, part, "has an option that is not modelled"));
	file_use_release(&use);
}

void sends_add(json_t *details, const struct action *action, struct changes *changes)
{
	struct send_list list = { details, changes, .budget = DISK_MAX_ENTRIES };
	bool output_leaves = file_use_output_leaves(changes->script);

	workspace_init(&list.workspace, changes->view->workspace, action->cwd, NULL, NULL);
	for (const struct part *part = changes->script->parts; part; part = part->next)
		add_part(&list, part, output_leaves);
	if (list.count > SENDS_MAX_LISTED)
		facts_add_unknown(details, "what is sent", "there are more files than are listed");
	workspace_release(&list.workspace);
}
