#include "sandbox/cli/runs/journal_service.h"

#include "policy/base/confine.h"
#include "policy/base/message.h"
#include "policy/base/program.h"
#include "policy/journal_protocol.h"
#include "policy/known/secret_files.h"
#include "policy/mask.h"
#include "sandbox/cli/runs/run_report.h"
#include "sandbox/cli/runs/run_summary.h"

#include <sys/mman.h>

enum { LISTED_RUNS = 100, ID_MAX_DIGITS = 64, DIFF_MAX_BYTES = 512 << 10, DIFF_MAX_FILES = 300 };

#define FILE_START "diff --git "

static json_t *list_runs(struct error *err)
{
	struct run_listing listing;
	json_t *list = run_listing_init(&listing, NULL, LISTED_RUNS, err) < 0
			       ? NULL
			       : json_pack("{sO sb}", "runs", listing.rows, "more", listing.more);

	run_listing_release(&listing);
	return list;
}

/* Both names are given, each perhaps in quotes. Any word of them may tell. */
static bool names_secret_file(const char *names)
{
	char *words = mem_strdup(names), *rest = words;
	bool is_secret = false;

	for (const char *word; !is_secret && (word = strsep(&rest, " \""));)
		is_secret = *word && secret_files_match_path(word);
	free(words);
	return is_secret;
}

/* The masker reads text as a file has it, so the hunks' first column is put aside meanwhile. */
static void mask_hunks(struct buf *out, char *hunks)
{
	struct buf signs = BUF_INIT, plain = BUF_INIT, masked = BUF_INIT;

	for (const char *line; hunks && *hunks && (line = strsep(&hunks, "\n"));) {
		buf_add(&signs, *line ? line : " ", 1);
		buf_printf(&plain, "%s\n", line + (*line != '\0'));
	}
	mask_data(&masked, buf_text(&plain), plain.len);
	char *rest = masked.data;
	for (size_t i = 0; i < signs.len && rest; i++)
		buf_printf(out, "%c%s\n", signs.data[i], strsep(&rest, "\n"));
	buf_release(&signs);
	buf_release(&plain);
	buf_release(&masked);
}

/* section is what follows FILE_START. A binary patch is only encoded, and would give itself away.
 */
static json_t *describe_file(char *section)
{
	const char *names = strsep(&section, "\n");
	const char *name = strstr(names + strlen(names) / 2, "b/");
	char *hunks = section ? strstr(section, "\n@@ ") : NULL;
	struct buf text = BUF_INIT;

	if (names_secret_file(names))
		buf_add_text(&text, "A file of this name holds secrets, and is not shown.");
	else if (hunks)
		mask_hunks(&text, hunks + 1);
	else
		buf_add_text(&text, "It is binary or empty, or only its mode has changed.");
	name = name && !text_ends(names, "\"") ? name + strlen("b/") : names;
	json_t *file = json_pack("{so so}", "header", jsonx_text(name), "text",
				 jsonx_bytes(text.data, text.len));
	buf_release(&text);
	return file;
}

static json_t *describe_patch(struct buf *patch, bool is_cut)
{
	const char *last_line = is_cut ? memrchr(buf_text(patch), '\n', patch->len) : NULL;
	json_t *files = json_array();

	/* Half of a secret would not be recognised. */
	if (is_cut)
		buf_set_len(patch, last_line ? (size_t)(last_line - patch->data) : 0);
	char *section = text_starts(buf_text(patch), FILE_START) ? patch->data : NULL;
	while (section && json_array_size(files) < DIFF_MAX_FILES) {
		char *end = strstr(section, "\n" FILE_START);

		if (end)
			*end++ = '\0';
		json_array_append_new(files, describe_file(section + strlen(FILE_START)));
		section = end;
	}
	return json_pack("{so sb}", "files", files, "cut", is_cut || section);
}

/* Returns whether there was more. */
static bool read_start(struct buf *out, int fd, size_t max_bytes)
{
	ssize_t got = 1;

	while (got > 0 && out->len < max_bytes) {
		const size_t room = max_bytes - out->len;

		got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, room), room));
		buf_set_len(out, out->len + (got > 0 ? (size_t)got : 0));
	}
	/* git takes a file for text by its start alone, and a NUL would end a string here. */
	for (size_t i = 0; i < out->len; i++)
		if (!out->data[i])
			out->data[i] = ' ';
	return got > 0;
}

/* What `approvd diff` says on stderr, such as which files it left out, becomes "notes". */
static json_t *make_diff(const char *id, struct error *err)
{
	char *argv[] = { PROGRAM_SELF, "diff", (char *)id, NULL };
	int ends[2] = { -1, -1 }, errors = memfd_create("errors", MFD_CLOEXEC), rc, status = 0;
	struct buf patch = BUF_INIT, notes = BUF_INIT;
	json_t *diff = NULL;
	pid_t pid = 0;

	if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
		rc = error_errno(err, "cannot make a pipe");
	else
		rc = program_spawn(&pid, argv, environ, (int[]){ -1, ends[1], errors }, "/", err);
	fd_close(ends[1]);
	const bool is_cut = rc == 0 && read_start(&patch, ends[0], DIFF_MAX_BYTES);
	fd_close(ends[0]);
	if (rc == 0) {
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
		lseek(errors, 0, SEEK_SET);
		diff = describe_patch(&patch, is_cut);
		if (!is_cut && !read_start(&notes, errors, DIFF_MAX_BYTES))
			jsonx_set_text(diff, "notes", buf_text(&notes));
	}
	fd_close(errors);
	buf_release(&patch);
	buf_release(&notes);
	return diff;
}

static json_t *answer(struct message *request, struct error *err)
{
	const char *id = message_take_text(request);
	const size_t len = id ? strspn(id, "0123456789abcdef") : 0;

	if (message_check(request, err) < 0)
		return NULL;
	if (request->kind == JOURNAL_REQUEST_LIST)
		return list_runs(err);
	if (!len || len > ID_MAX_DIGITS || id[len]) {
		error_fill(err, 0, "that is not the id of a run on this machine");
		return NULL;
	}
	return request->kind == JOURNAL_REQUEST_DIFF ? make_diff(id, err)
						     : run_report_new(id, false, err);
}

int journal_service_job(char **args, struct error *err)
{
	struct message request = { 0 };
	int rc = 0;

	(void)args;
	confine_memory();
	while (rc == 0 && message_receive(STDIN_FILENO, &request, ERROR_IGNORED) == 0) {
		struct message reply = { .kind = request.kind };
		json_t *plain = answer(&request, err), *masked = mask_json(plain);

		if (masked) {
			message_add_json(&reply, masked);
			rc = message_send(STDIN_FILENO, &reply, err);
		} else {
			mask_copy(err->text, sizeof(err->text), err->text);
			message_send_error(STDIN_FILENO, err);
		}
		message_release(&reply);
		json_decref(masked);
		json_decref(plain);
	}
	message_release(&request);
	return rc;
}
