/* approvd undo: its options, and what it tells the user. */
#include "sandbox/cli/undo/undo.h"

#include <sys/file.h>

enum { LISTED_MAX = 40, EXIT_INCOMPLETE = 1 };

struct tally {
	size_t restored, removed, folders, left, undone_before, listed, in_git;
};

/* Two undos at once would each take the other's work for the user's. */
static int lock_undos(void)
{
	char *path = path_state("runs");
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		flock(fd, LOCK_EX);
	free(path);
	return fd;
}

/* A folder that is removed stands for what it held. */
static bool is_worth_a_line(const struct undo_path *path)
{
	const struct undo_path *parent = path->parent;

	return !parent || parent->outcome != OUTCOME_RESTORED || parent->old->state.mode;
}

static void tell_path(const struct undo *undo, const struct undo_path *path, struct tally *tally)
{
	const char *shown = selection_show(&undo->selection, path->path);
	const uint32_t mode = path->old->state.mode;
	const bool is_folder = S_ISDIR(mode ? mode : path->now.traced.mode);

	if (path->outcome == OUTCOME_NOTHING) {
		tally->undone_before += path->now.undone_by && !path->differs;
		return;
	}
	if (path->outcome == OUTCOME_LEAVE) {
		tally->left += path->why != NULL;
		return;
	}
	(*(is_folder ? &tally->folders : mode ? &tally->restored : &tally->removed))++;
	if (undo->dry_run)
		text_print(stdout, "would %s %s%s", mode ? "restore" : "remove ", shown,
			   is_folder ? "/" : "");
	else if (undo_git_folder_length(path->path))
		tally->in_git++;
	else if (is_worth_a_line(path) && ++tally->listed <= LISTED_MAX)
		text_print(stdout, "%s %s%s", mode ? "restored" : "removed ", shown,
			   is_folder ? "/" : "");
}

static void tell_left(const struct undo *undo)
{
	const char *verb = undo->dry_run ? "would leave" : "left";

	fflush(stdout);
	for (size_t i = 0; i < undo->count; i++)
		if (undo->paths[i]->outcome == OUTCOME_LEAVE && undo->paths[i]->why)
			text_print(stderr, "approvd: %s alone %s: %s", verb,
				   selection_show(&undo->selection, undo->paths[i]->path),
				   undo->paths[i]->why);
	for (size_t i = 0; i < undo->notices.count; i++)
		text_print(stderr, "approvd: %s alone %s", verb, undo->notices.items[i]);
	for (size_t i = 0; i < undo->selection.run->unnamed.count; i++)
		text_print(stderr, "approvd: cannot restore %s: its path was too long",
			   undo->selection.run->unnamed.items[i]);
	if (undo->selection.run->has_gaps)
		fputs("approvd: a part of this run's journal could not be written, so it may have "
		      "changed more\n",
		      stderr);
}

static void tell_nothing(const struct undo *undo, const struct tally *tally)
{
	const struct selection *selection = &undo->selection;
	const bool is_part = selection->paths.count || selection->scope.since;
	const struct past_run *last = NULL;

	for (size_t i = 0; i < selection->later.count; i++)
		if (text_is(selection->later.runs[i]->undoes, selection->run->id))
			last = selection->later.runs[i];
	if (tally->undone_before && last)
		text_print(stdout,
			   "%s " SHORT_ID
			   " is undone already. To take that back: approvd undo " SHORT_ID,
			   is_part ? "That part of run" : "Run", selection->run->id, last->id);
	else
		text_print(stdout, "Run " SHORT_ID " has nothing to undo%s.", selection->run->id,
			   is_part ? " there" : "");
	puts("To undo another run, name it: see approvd runs");
}

static int tell(const struct undo *undo)
{
	struct tally tally = { .left = undo->notices.count };
	struct buf line = BUF_INIT;

	for (size_t i = 0; i < undo->count; i++)
		tell_path(undo, undo->paths[i], &tally);
	if (tally.listed > LISTED_MAX)
		printf("... and %zu more\n", tally.listed - LISTED_MAX);
	if (tally.in_git)
		printf("put back %zu path%s in .git\n", tally.in_git, tally.in_git == 1 ? "" : "s");
	tell_left(undo);
	const size_t changed = tally.restored + tally.removed + tally.folders;
	buf_printf(&line, "%s run " SHORT_ID ": %zu file%s restored, %zu removed",
		   undo->dry_run ? "Would undo"
		   : !tally.left ? "Undid"
		   : changed     ? "Partly undid"
				 : "Did not undo",
		   undo->selection.run->id, tally.restored, tally.restored == 1 ? "" : "s",
		   tally.removed);
	if (tally.left)
		buf_printf(&line, ", %zu left alone", tally.left);
	if (changed && !undo->dry_run)
		buf_printf(&line, ". To take that back: approvd undo " SHORT_ID, undo->id);
	if (changed || tally.left)
		text_print(stdout, "%s", line.data);
	else
		tell_nothing(undo, &tally);
	buf_release(&line);
	return tally.left || undo->selection.run->has_gaps ? EXIT_INCOMPLETE : 0;
}

static int work(struct undo *undo, struct error *err)
{
	const struct past_run *run = undo->selection.run;
	bool has_work = false;

	if (run->state == PAST_RUN_LIVE)
		return error_set(err,
				 "run " SHORT_ID " is still at work; undo it once it has ended",
				 run->id);
	if (undo_plan(undo, err) < 0)
		return -1;
	for (size_t i = 0; i < undo->count; i++)
		has_work |= undo->paths[i]->outcome == OUTCOME_RESTORE;
	if (!undo->dry_run && (has_work || undo->journal)) {
		if (undo_begin(undo, err) < 0)
			return -1;
		const mode_t mask = umask(0);
		undo_apply(undo);
		umask(mask);
	}
	return tell(undo);
}

static void undo_release(struct undo *undo)
{
	for (size_t i = 0; i < undo->count; i++)
		present_release(&undo->paths[i]->now);
	for (size_t i = 0; i < undo->file_count; i++)
		fd_close(undo->files[i]->source);
	journal_free(undo->journal);
	open_folder_release(&undo->folder);
	strlist_release(&undo->notices);
	map_release(&undo->by_path, NULL);
	free(undo->paths);
	free(undo->files);
	arena_release(&undo->arena);
	selection_release(&undo->selection);
}

int undo_main(struct command_line *line, struct error *err)
{
	struct undo undo = { .group = getegid() };
	const int lock = lock_undos();
	int status = selection_init(&undo.selection, line, "dry-run", &undo.dry_run, err);

	/* Whoever reads the list may stop, and the journal must still be ended. */
	signal(SIGPIPE, SIG_IGN);
	if (status == 0)
		status = work(&undo, err);
	if (undo.journal) {
		journal_settle(undo.journal);
		journal_finish(undo.journal, status < 0 ? EXIT_ERROR : status);
	}
	undo_release(&undo);
	fd_close(lock);
	return status;
}
