/* The commits, files and secrets in what a push sends. */
#include "policy/known/secret_files.h"
#include "policy/mask.h"
#include "sandbox/inspector/evidence/facts.h"
#include "sandbox/inspector/evidence/push_evidence.h"

enum { SHOWN_MAX_BYTES = 200, SHORT_ID_DIGITS = 12 };

#define PLAIN_MESSAGES "--no-show-signature --no-notes --no-color --encoding=UTF-8 "
#define LOG "log " PLAIN_MESSAGES
/* With all that a setting could change. Of a merge, what differs from each parent is new. */
#define LOG_CHANGES                                                                         \
	LOG "--format= --root --cc --no-renames --no-relative --no-ext-diff --no-textconv " \
	    "--ignore-submodules=none --submodule=short -O/dev/null --no-prefix "

int push_contents_ask(struct repository *repository, const char *words, char *const *more,
		      struct buf *output, struct error *err)
{
	struct strlist arguments = STRLIST_INIT;
	char *copy = mem_strdup(words);

	for (char *rest = copy, *word; (word = strsep(&rest, " "));)
		strlist_add(&arguments, word);
	strlist_add_all(&arguments, more);
	strlist_add(&arguments, "--");
	const int rc =
		repository_ask(repository, (const char *const *)arguments.items, output, err);
	strlist_release(&arguments);
	free(copy);
	return rc;
}

/* Masked before it is cut: half a secret looks like none. */
static json_t *shown(const char *text)
{
	char field[SHOWN_MAX_BYTES];

	mask_copy(field, sizeof(field), text);
	return jsonx_text(field);
}

/* Takes item. Past the limit it is only counted, in KEY_not_listed. */
static void add_bounded(json_t *out, const char *key, json_t *item, size_t limit)
{
	char *rest = mem_printf("%s_not_listed", key);

	if (json_array_size(json_object_get(out, key)) < limit)
		facts_add_item(out, key, json_incref(item));
	else
		jsonx_set_int(out, rest, jsonx_get_int(out, rest) + 1);
	json_decref(item);
	free(rest);
}

static void add_secret(json_t *out, const char *place, const char *line)
{
	add_bounded(out, "secrets", json_pack("{soso}", "in", shown(place), "found", shown(line)),
		    PUSH_MAX_SECRETS);
}

static void search(json_t *out, const char *place, const char *text, size_t len)
{
	struct buf masked = BUF_INIT;

	if (mask_data(&masked, text, len))
		for (char *rest = masked.data, *line; (line = strsep(&rest, "\n"));)
			if (strstr(line, MASK_TEXT))
				add_secret(out, place, line);
	buf_release(&masked);
}

static void add_file(json_t *out, const char *change, const char *path)
{
	char *text = mem_printf("%s %s", change, path);

	add_bounded(out, "files", shown(text), PUSH_MAX_FILES);
	if (!text_is(change, "deletes") && secret_files_match_path(path))
		add_secret(out, path, "a file of this name usually holds credentials");
	free(text);
}

/* Each is its id, a space, its author, a line's end, its message and a NUL. */
static void add_commits(json_t *out, const struct buf *log)
{
	for (const char *at = buf_text(log); at < buf_text(log) + log->len; at += strlen(at) + 1) {
		const char *author = at + strcspn(at, " "), *end = strchrnul(author, '\n');
		const char *message = end + !!*end;
		char *place = mem_printf("the message of %.*s", SHORT_ID_DIGITS, at);
		char *line = mem_printf("%.*s%.*s: %.*s", SHORT_ID_DIGITS, at, (int)(end - author),
					author, (int)strcspn(message, "\n"), message);

		add_bounded(out, "commits", shown(line), PUSH_MAX_COMMITS);
		search(out, place, message, strlen(message));
		free(place);
		free(line);
	}
}

/* Each is a letter for each parent, a NUL, the path and a NUL. A file that came and went counts. */
static void add_files(json_t *out, const struct buf *log)
{
	const char *end = buf_text(log) + log->len;
	struct map seen = { 0 };

	for (const char *at = buf_text(log), *path; at < end; at = path + strlen(path) + 1) {
		while (at < end && (!*at || *at == '\n'))
			at++;
		if ((path = at + strlen(at) + 1) >= end)
			break;
		const char *change = !at[strspn(at, "A")]   ? "adds"
				     : !at[strspn(at, "D")] ? "deletes"
							    : "changes";
		char *key = mem_printf("%s %s", change, path);
		bool *listed = map_get_or_add(&seen, key, sizeof(*listed));

		if (!*listed)
			add_file(out, change, path);
		*listed = true;
		free(key);
	}
	map_release(&seen, free);
}

struct patch_search {
	json_t *out;
	const char *path;
	size_t columns; /* of signs before each line; 0 in a file's header */
	struct buf added;
	size_t searched;
};

/* No line of such a file is shown: the masker may know only some of what it holds. */
static void end_file(struct patch_search *patch)
{
	if (!secret_files_match_path(patch->path))
		search(patch->out, patch->path, buf_text(&patch->added), patch->added.len);
	patch->searched += patch->added.len;
	buf_set_len(&patch->added, 0);
	patch->columns = 0;
}

static void read_patch_line(struct patch_search *patch, char *line, size_t len)
{
	if (text_starts(line, "diff --")) {
		end_file(patch);
		patch->path = line + strlen("diff --") + strcspn(line + strlen("diff --"), " ");
	} else if (text_starts(line, "@@")) {
		patch->columns = strspn(line, "@") - 1;
	} else if (!patch->columns && text_starts(line, "+++ ")) {
		line[strcspn(line, "\t")] = '\0';
		patch->path = line + strlen("+++ ");
	} else if (!patch->columns && text_starts(line, "Binary files ") &&
		   !text_ends(line, " and /dev/null differ")) {
		const char *names = patch->path + !!*patch->path;
		const size_t half = strlen(names) / 2;

		/* The header has the name twice, but for a merge. */
		add_bounded(patch->out, "not_searched",
			    shown(names[half] == ' ' ? names + half + 1 : names), PUSH_MAX_SECRETS);
	} else if (patch->columns && strspn(line, "+") >= patch->columns) {
		for (size_t i = patch->columns; i < len; i++)
			buf_add_char(&patch->added, (char)(line[i] ? line[i] : ' '));
		buf_add_char(&patch->added, '\n');
	}
}

static void add_secrets(json_t *out, const struct buf *log)
{
	struct patch_search patch = { out, .path = "" };

	for (size_t at = 0, len; at < log->len; at += len + 1) {
		char *line = log->data + at, *end = memchr(line, '\n', log->len - at);

		len = end ? (size_t)(end - line) : log->len - at;
		line[len] = '\0';
		if (patch.searched + patch.added.len + len > PUSH_SEARCH_MAX_BYTES) {
			facts_add_unknown(out, "secrets", "the new lines are too many to search");
			break;
		}
		read_patch_line(&patch, line, len);
	}
	end_file(&patch);
	buf_release(&patch.added);
}

void push_contents_add(json_t *out, struct repository *repository, const struct strlist *range)
{
	static const struct {
		const char *key, *words;
		void (*add)(json_t *out, const struct buf *log);
	} looks[] = {
		{ "commits", LOG "-z --format=%H%x20%an%n%B", add_commits },
		{ "files", LOG_CHANGES "-z --name-status", add_files },
		{ "secrets", LOG_CHANGES "-U0", add_secrets },
	};
	struct buf log = BUF_INIT;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(looks); i++) {
		if (push_contents_ask(repository, looks[i].words, range->items, &log, &err) < 0) {
			facts_add_unknown(out, looks[i].key, err.text);
			continue;
		}
		looks[i].add(out, &log);
		if (!json_object_get(out, looks[i].key) && !json_object_get(out, "unknown"))
			json_object_set_new(out, looks[i].key, json_array());
	}
	buf_release(&log);
}

/* With no format, git shows only the tags among the ids, and the tags that those lead to. */
void push_contents_add_tags(json_t *out, struct repository *repository, const struct strlist *ids)
{
	struct buf tags = BUF_INIT;
	struct error err;

	if (push_contents_ask(repository, "show -s --format= " PLAIN_MESSAGES "--no-ext-diff",
			      ids->items, &tags, &err) < 0)
		facts_add_unknown(out, "secrets in tags", err.text);
	for (size_t i = 0; i < tags.len; i++)
		if (!tags.data[i])
			tags.data[i] = ' ';
	search(out, "the message of a tag", buf_text(&tags), tags.len);
	buf_release(&tags);
}

/* Each line that git finds is "HEAD:", a path, a NUL, and the pointer's line. */
void push_contents_add_lfs(json_t *out, struct repository *repository, const json_t *objects)
{
	struct strlist patterns = STRLIST_INIT;
	struct buf found = BUF_INIT;
	size_t missing = 0;

	for (size_t i = 0; i < json_array_size(objects); i++)
		strlist_take(&patterns,
			     mem_printf("-eoid sha256:%s",
					jsonx_get_text(json_array_get(objects, i), "oid")));
	strlist_add(&patterns, "HEAD");
	(void)!push_contents_ask(repository,
				 "grep -zIF --threads=1 --no-color --no-line-number --no-column "
				 "--full-name --no-recurse-submodules -a",
				 patterns.items, &found, ERROR_IGNORED);
	for (size_t i = 0; i + 1 < patterns.count; i++) {
		const char *line = patterns.items[i] + strlen("-e");
		bool named = false;

		for (const char *at = buf_text(&found), *end = at + found.len, *text;
		     at < end && (text = at + strlen(at) + 1) < end; at = strchrnul(text, '\n') + 1)
			if (text_starts(text, line) && text_starts(at, "HEAD:")) {
				add_file(out, "uploads", at + strlen("HEAD:"));
				named = true;
			}
		missing += !named;
	}
	if (missing)
		facts_add_unknown(out, "files", "some objects belong to no file of HEAD");
	facts_add_unknown(out, "secrets", "the content of LFS objects is not searched");
	strlist_release(&patterns);
	buf_release(&found);
}
