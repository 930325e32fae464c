/* approvd diff: chooses what a patch can hold, tells of the rest, and shows it. */
#include "policy/base/program.h"
#include "sandbox/cli/undo/content.h"
#include "sandbox/cli/undo/patch.h"
#include "sandbox/cli/undo/present.h"

#include <sys/mman.h>

enum { DIFF_FILE_MAX_BYTES = 128 << 20, NAMED_MAX = 20, EXIT_INCOMPLETE = 1 };

/* What is not in the patch. */
enum omission { OMITTED_UNKNOWN, OMITTED_OUTSIDE, OMITTED_SPECIAL, OMITTED_GIT, OMISSION_COUNT };

struct diff {
	struct selection selection;
	char *top; /* the folder that the patch's paths start from */
	struct patch patch;
	struct buf notes;
	size_t omitted[OMISSION_COUNT];
	struct open_folder folder;
};

PRINTF_LIKE(2, 3) static void add_note(struct diff *diff, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	buf_add_text(&diff->notes, "approvd: ");
	text_escape(&diff->notes, text);
	buf_add_char(&diff->notes, '\n');
	free(text);
}

static int omit(struct diff *diff, enum omission kind, const struct path_change *change,
		const char *why)
{
	static const char *const verbs[] = { [CHANGE_NONE] = "changed",
					     [CHANGE_MADE] = "made",
					     [CHANGE_DELETED] = "deleted",
					     [CHANGE_MODIFIED] = "changed" };

	if (++diff->omitted[kind] <= NAMED_MAX || kind == OMITTED_UNKNOWN)
		add_note(diff, "not shown: the run %s %s, %s", verbs[change->kind],
			 selection_show(&diff->selection, change->path), why);
	return 0;
}

static bool is_in_git(const char *name)
{
	for (const char *part = name; part; part = strchr(part, '/'), part += part != NULL)
		if (strncasecmp(part, ".git", 4) == 0 && (!part[4] || part[4] == '/'))
			return true;
	return false;
}

static bool fits_patch(uint32_t mode)
{
	return S_ISREG(mode) || S_ISLNK(mode);
}

/* Where the run did not note how it left the path, it is what is there, unless that is newer. */
static const struct path_note *find_new(struct diff *diff, const struct path_change *change,
					struct present *now, struct path_note *made_up)
{
	if (change->new)
		return change->new;
	present_init(now, &diff->selection, &diff->folder, change->path);
	*made_up = (struct path_note){ .state = now->traced, .text = now->link };
	return !now->undone_by && present_is_left(now, &diff->selection, change) ? made_up : NULL;
}

static int open_new(struct diff *diff, const struct path_change *change,
		    const struct path_note *new, const struct present *now)
{
	int fd = present_open_kept_later(&diff->selection, change->path, &new->state);

	if (fd < 0 && !change->new &&file_state_is_same(&now->traced, &new->state))
		fd = content_open_file(change->path, O_RDONLY);
	return fd < 0 ? content_open_left(&diff->selection, &new->state) : fd;
}

static int add_sides(struct diff *diff, const struct path_change *change, const char *name,
		     const struct path_note *new, const struct present *now, struct error *err)
{
	const struct path_note *sides[] = { change->old, new };
	int fds[] = { -1, -1 }, rc = 0;
	const char *why = NULL;

	for (size_t i = 0; i < 2 && !why; i++) {
		if (!S_ISREG(sides[i]->state.mode))
			continue;
		fds[i] = i ? open_new(diff, change, new, now)
			   : content_open_old(&diff->selection, change->old);
		if (sides[i]->state.size > DIFF_FILE_MAX_BYTES)
			why = "which is larger than 128 MiB";
		else if (fds[i] < 0)
			why = !i && change->old->content ? "and what it held was not kept"
							 : "which has changed since";
	}
	if (why)
		omit(diff, OMITTED_UNKNOWN, change, why);
	for (size_t i = 0; i < 2 && !why && rc == 0; i++)
		if (fits_patch(sides[i]->state.mode))
			rc = patch_add(&diff->patch, i ? PATCH_NEW : PATCH_OLD, name,
				       sides[i]->state.mode, fds[i] < 0 ? sides[i]->text : NULL,
				       fds[i], sides[i]->state.size, err);
	if (!why && change->interrupted)
		add_note(diff, "someone else also changed %s during the run",
			 selection_show(&diff->selection, change->path));
	fd_close(fds[0]);
	fd_close(fds[1]);
	return rc;
}

/* A patch knows one bit of a file's mode, and a folder only by the files in it. */
static void tell_of_mode(struct diff *diff, const struct path_change *change, uint32_t new)
{
	const uint32_t old = change->old->state.mode, changed = old ^ new;
	char why[64];

	snprintf(why, sizeof(why), "whose mode went from %o to %o", old & 07777, new & 07777);
	if ((old && !fits_patch(old) && !S_ISDIR(old)) ||
	    (new && !fits_patch(new) && !S_ISDIR(new)))
		omit(diff, OMITTED_SPECIAL, change, "which is a FIFO or a socket");
	else if (changed && !(changed & S_IFMT) && (S_ISDIR(old) || !(changed & S_IXUSR)))
		omit(diff, OMITTED_SPECIAL, change, why);
}

static bool is_in_new_folder(const struct diff *diff, const struct path_change *change)
{
	char *folder = mem_strdup(change->path);
	const struct path_change *parent =
		path_go_up(folder) ? run_changes_find(&diff->selection.changes, folder) : NULL;

	free(folder);
	return parent && parent->kind == CHANGE_MADE &&
	       change_scope_has(&diff->selection.scope, parent->path);
}

static int add_change(struct diff *diff, const struct path_change *change, struct error *err)
{
	const char *name = change->path + strlen(diff->top) + (diff->top[1] != '\0');
	struct present now = { 0 };
	struct path_note made_up;
	int rc = 0;

	if (!path_within(change->path, diff->top) || text_is(change->path, diff->top))
		return change->kind && !is_in_new_folder(diff, change)
			       ? omit(diff, OMITTED_OUTSIDE, change, "outside the workspace")
			       : 0;
	if (is_in_git(name)) {
		diff->omitted[OMITTED_GIT] += change->kind && path_change_is_of_file(change);
		return 0;
	}
	if (map_get(&diff->selection.run->closed, change->path))
		return omit(diff, OMITTED_SPECIAL, change, "which is closed to the sandbox");
	const struct path_note *new = find_new(diff, change, &now, &made_up);
	if (new)
		tell_of_mode(diff, change, new->state.mode);
	if (!new)
		omit(diff, OMITTED_UNKNOWN, change, "which has changed since");
	else
		rc = add_sides(diff, change, name, new, &now, err);
	present_release(&now);
	return rc;
}

static int gather(struct diff *diff, struct error *err)
{
	const struct selection *selection = &diff->selection;

	/* git apply takes a patch's paths from the top of the repository, wherever it is run. */
	diff->top = past_run_find_top(selection->run);
	if (patch_init(&diff->patch, err) < 0)
		return -1;
	for (size_t i = 0; i < selection->changes.count; i++) {
		const struct path_change *change = &selection->changes.items[i];

		if ((change->kind != CHANGE_NONE || !change->new) &&
		    change_scope_has(&selection->scope, change->path) &&
		    add_change(diff, change, err) < 0)
			return -1;
	}
	for (size_t i = OMITTED_OUTSIDE; i <= OMITTED_SPECIAL; i++)
		if (diff->omitted[i] > NAMED_MAX)
			add_note(diff, "not shown: %zu more %s; approvd undo --dry-run lists them",
				 diff->omitted[i] - NAMED_MAX,
				 i == OMITTED_OUTSIDE ? "outside the workspace"
						      : "modes, FIFOs, sockets or closed files");
	if (diff->omitted[OMITTED_GIT])
		add_note(diff, "not shown: the run changed %zu file%s in .git",
			 diff->omitted[OMITTED_GIT], diff->omitted[OMITTED_GIT] == 1 ? "" : "s");
	if (!selection->changes.count && !selection->scope.since)
		add_note(diff, "run " SHORT_ID " changed nothing; approvd runs lists the others",
			 selection->run->id);
	if (selection->run->has_gaps)
		add_note(diff, "a part of this run's journal could not be written, so it may have "
			       "changed more");
	return 0;
}

/* No line of a hunk starts as a header does, since each has a sign or a space in front. */
static const char *colour_of(const char *line, bool *in_hunk)
{
	if (text_starts(line, "diff --git ") || text_starts(line, "@@"))
		*in_hunk = line[0] == '@';
	if (!*in_hunk)
		return line[0] == ' ' ? NULL : "1";
	return line[0] == '@' ? "36" : line[0] == '+' ? "32" : line[0] == '-' ? "31" : NULL;
}

/* The files' bytes are an agent's, so only their tabs reach the terminal as controls. */
static void write_for_terminal(FILE *out, FILE *patch)
{
	const bool coloured = !text_is(getenv("TERM"), "dumb") &&
			      (!getenv("NO_COLOR") || text_is(getenv("NO_COLOR"), ""));
	struct buf repaired = BUF_INIT, shown = BUF_INIT;
	bool in_hunk = false;
	char *line = NULL;
	size_t capacity = 0;

	for (ssize_t len; (len = getline(&line, &capacity, patch)) > 0;) {
		const char *colour = coloured ? colour_of(line, &in_hunk) : NULL;

		buf_set_len(&repaired, 0);
		buf_set_len(&shown, 0);
		text_repair(&repaired, line, (size_t)len - (line[len - 1] == '\n'));
		for (char *rest = repaired.data, *part; (part = strsep(&rest, "\t"));) {
			text_escape(&shown, part);
			buf_add_text(&shown, rest ? "\t" : "");
		}
		if (colour)
			fprintf(out, "\033[%sm%s\033[m\n", colour, buf_text(&shown));
		else
			fprintf(out, "%s\n", buf_text(&shown));
	}
	free(line);
	buf_release(&repaired);
	buf_release(&shown);
}

/* The pager takes this process's place, since it needs the terminal and its signals. */
static int page(FILE *patch, const struct buf *notes, int status, struct error *err)
{
	char *less = program_find("less", getenv("PATH"), "/");
	const char *chosen = getenv("PAGER");
	const char *pager = chosen ? chosen : less ? "less" : "";
	FILE *text = pager[0] ? fdopen(memfd_create("diff", MFD_CLOEXEC), "w+") : stdout;

	free(less);
	if (!text)
		return error_errno(err, "cannot hold the patch");
	fputs(buf_text(notes), text);
	write_for_terminal(text, patch);
	if (text == stdout)
		return status;
	rewind(text);
	dup2(fileno(text), STDIN_FILENO);
	setenv("LESS", "FRX", 0);
	char *script = mem_printf("%s\nexit %d", pager, status);
	execl("/bin/sh", "sh", "-c", script, (char *)NULL);
	error_errno(err, "cannot run the pager");
	free(script);
	fclose(text);
	return -1;
}

static int show(FILE *patch, const struct buf *notes, int status, struct error *err)
{
	char bytes[65536];

	signal(SIGPIPE, SIG_DFL);
	rewind(patch);
	if (isatty(STDOUT_FILENO))
		return page(patch, notes, status, err);
	fputs(buf_text(notes), stderr);
	for (size_t len; (len = fread(bytes, 1, sizeof(bytes), patch)) > 0;)
		fwrite(bytes, 1, len, stdout);
	return fflush(stdout) < 0 || ferror(stdout) ? error_errno(err, "cannot write the patch")
						    : status;
}

int diff_main(struct command_line *line, struct error *err)
{
	FILE *patch = fdopen(memfd_create("patch", MFD_CLOEXEC), "w+");
	struct diff diff = { 0 };
	bool stat = false;
	int status = -1;

	if (!patch)
		return error_errno(err, "cannot hold the patch");
	signal(SIGPIPE, SIG_IGN);
	if (selection_init(&diff.selection, line, "stat", &stat, err) == 0 &&
	    gather(&diff, err) == 0 &&
	    patch_write(&diff.patch,
			stat                    ? "--stat"
			: isatty(STDOUT_FILENO) ? "--patch"
						: "--binary",
			fileno(patch), err) == 0)
		status = diff.omitted[OMITTED_UNKNOWN] || diff.selection.run->has_gaps
				 ? EXIT_INCOMPLETE
				 : 0;
	patch_release(&diff.patch);
	open_folder_release(&diff.folder);
	selection_release(&diff.selection);
	free(diff.top);
	if (status >= 0)
		status = show(patch, &diff.notes, status, err);
	buf_release(&diff.notes);
	fclose(patch);
	return status;
}
