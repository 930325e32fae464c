#include "sandbox/cli/run/control_report.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "policy/journal/run_changes.h"
#include "sandbox/supervisor/journal/journal.h"
#include "sandbox/supervisor/terminal.h"

enum {
	/* A file's times lag by a tick of the kernel's, and a call that was let go may wait for a
	   CPU. */
	RACE_BEFORE_MS = 12,
	RACE_AFTER_MS = 250,
	MADE_MAX_ASKED = 200,
	SEARCH_MAX_WAIT_MS = 10000,
};

static bool is_near(struct statx_timestamp time, int64_t passed_ms)
{
	const int64_t ms = time.tv_sec * 1000 + time.tv_nsec / 1000000;

	return ms >= passed_ms - RACE_BEFORE_MS && ms <= passed_ms + RACE_AFTER_MS;
}

static int run_quietly(char *const *argv)
{
	int status = 1;
	pid_t pid;

	if (program_spawn(&pid, argv, environ, (int[]){ -1, -1, -1 }, "/", ERROR_IGNORED) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status ? -1 : 0;
}

/* mv, since the state folder may be on another file system and the path a whole tree. */
static int move(const char *from, const char *to)
{
	return run_quietly((char *[]){ "/bin/mv", "-T", "--", (char *)from, (char *)to, NULL });
}

static void move_away(struct strlist *lines, const char *path, const char *how,
		      const struct journal *journal)
{
	char *folder = journal && journal_get_log(journal)->path
			       ? mem_strdup(journal_get_log(journal)->path)
			       : path_state("moved");
	char unique[9];

	hash_random(unique, sizeof(unique));
	char *place = mem_printf("%s/moved-%s-%s", folder, unique, path_name(path));
	if (path_make_folders(folder, ERROR_IGNORED) == 0 && move(path, place) == 0)
		strlist_take(lines, mem_printf("%s %s with no review, and was moved to %s", path,
					       how, place));
	else
		strlist_take(lines, mem_printf("%s %s with no review, and could not be moved away: "
					       "read it before you use this folder",
					       path, how));
	free(place);
	free(folder);
}

/*
 * With a guard, what appears is the user's unless the run's own calls show a race for that very
 * name at that very moment. With none, nothing tells them apart. A link on the way counts in the
 * path's place, since it could lead to any file of the user's.
 */
static void check_missing(struct strlist *lines, const struct plan_entry *entry,
			  const struct control_guard *guard, const struct journal *journal)
{
	const struct control_attempt *attempt =
		guard ? map_get(&guard->attempts, entry->path) : NULL;
	struct real_path real;
	struct statx status;
	const int fd = path_open(AT_FDCWD, entry->path);

	/* Nearly all are still missing, with no link on the way. */
	if (fd < 0 && errno == ENOENT)
		return;
	fd_close(fd);
	real_path_init(&real, NULL, entry->path);
	const char *path = real.links.count ? real.links.items[0] : real.path;
	if ((!attempt || !attempt->granted) &&
	    statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_CTIME | STATX_BTIME, &status) == 0) {
		if (!guard || (attempt && (is_near(status.stx_btime, attempt->passed_ms) ||
					   is_near(status.stx_ctime, attempt->passed_ms))))
			move_away(lines, path, "appeared", journal);
		else if (guard->newest_thread && entry->origin != ORIGIN_AGENT)
			strlist_take(lines,
				     mem_printf("%s appeared during the run, and was left; if that "
						"was not you, read it before you use this folder",
						path));
	}
	real_path_release(&real);
}

static void finish_search(struct strlist *lines, struct control_guard *guard)
{
	const int64_t deadline_ms = clock_steady_ms() + SEARCH_MAX_WAIT_MS;

	guard->ending = true;
	pthread_mutex_lock(&guard->lock);
	const bool begun = guard->searcher.started;
	pthread_mutex_unlock(&guard->lock);
	while (begun && guard->search == SEARCH_UNDER_WAY && clock_steady_ms() < deadline_ms &&
	       control_guard_search(guard) == 0)
		continue;
	if (begun && guard->search != SEARCH_DONE)
		strlist_add(lines,
			    "not all of the workspace could be searched for repositories, so "
			    "a hook that one keeps outside its own folder may have been "
			    "changed with no review");
}

static void check_made(struct strlist *lines, struct control_guard *guard)
{
	struct strlist tops = STRLIST_INIT;
	size_t asked = 0, left = 0;

	pthread_mutex_lock(&guard->lock);
	strlist_add_all(&tops, guard->made.items);
	pthread_mutex_unlock(&guard->lock);
	/* The workspace's come first: a test suite can leave thousands in /tmp. */
	for (int in_workspace = 1; in_workspace >= 0; in_workspace--)
		for (size_t i = 0; i < tops.count; i++)
			if (path_within(tops.items[i], guard->plan->cwd) == in_workspace &&
			    access(tops.items[i], F_OK) == 0)
				left += asked++ >= MADE_MAX_ASKED ||
					control_guard_ask(guard, tops.items[i], CONTROLS_OF_MADE) <
						0;
	if (left)
		strlist_take(
			lines,
			mem_printf("%zu repositories that the run made were not checked for hooks",
				   left));
	strlist_release(&tops);
}

void control_report_ask(struct control_report *report, struct control_guard *guard)
{
	finish_search(&report->lines, guard);
	check_made(&report->lines, guard);
}

struct early_controls {
	const struct plan *plan;
	struct strlist paths;
};

static void add_if_control(const char *path, void *value, void *arg)
{
	struct early_controls *early = arg;
	const struct plan_entry *entry = plan_entry_for(early->plan, path);
	struct stat status;

	(void)value;
	/* The repositories above a path were asked before the call, and did not name it then. */
	if (entry->source && path_within(path, entry->source))
		return;
	if (entry->guarded && !(entry->disposable && lstat(path, &status) < 0))
		strlist_add(&early->paths, path);
}

/* Fails if the journal does not know all that the run changed. */
static int plan_undo(struct control_report *report, const struct strlist *paths,
		     const struct journal *journal)
{
	struct past_run *run = past_run_new(journal_get_log(journal)->path, ERROR_IGNORED);
	struct run_changes changes = { 0 };
	const bool known =
		!journal_get_log(journal)->error && run && past_run_read(run, ERROR_IGNORED) == 0;

	if (known)
		run_changes_init(&changes, run, &(struct change_scope){ 0 });
	for (size_t i = 0; known && i < paths->count; i++) {
		const struct path_change *change = run_changes_find(&changes, paths->items[i]);

		if (!change || !path_change_is_of_file(change))
			continue;
		if (!report->undo.count)
			strlist_add_all(&report->undo, (char *[]){ PROGRAM_SELF, "undo",
								   (char *)run->id, "--", NULL });
		strlist_add(&report->undo, change->path);
		strlist_take(&report->lines,
			     mem_printf("%s was changed with no review, before it was known to be "
					"a control file",
					change->path));
	}
	run_changes_release(&changes);
	past_run_free(run);
	return known ? 0 : -1;
}

/* What the run wrote before the search came to the repository that names it. */
static void check_early(struct control_report *report, const struct control_guard *guard,
			const struct journal *journal)
{
	struct early_controls early = { .plan = guard->plan };
	struct file_state state;

	map_each(&guard->early, add_if_control, &early);
	const bool undoes = early.paths.count && journal && guard->plan->trap_changes &&
			    plan_undo(report, &early.paths, journal) == 0;
	for (size_t i = 0; !undoes && i < early.paths.count; i++) {
		const char *path = early.paths.items[i];

		if (file_state_read_path(&state, path) < 0 || !state.mode)
			strlist_take(&report->lines,
				     mem_printf("%s is a control file, and may have been deleted "
						"with no review",
						path));
		else if (!S_ISDIR(state.mode) &&
			 state.changed_ns / 1000000 >= report->started_ms - RACE_BEFORE_MS)
			move_away(&report->lines, path, "was written", journal);
	}
	strlist_release(&early.paths);
}

void control_report_make(struct control_report *report, const struct plan *plan,
			 struct control_guard *guard, const struct journal *journal)
{
	struct strlist *lines = &report->lines;

	if (guard) {
		worker_stop(&guard->searcher);
		strlist_add_all(lines, guard->notes.items);
		check_early(report, guard, journal);
	}
	/* approvd's own files are made by its reviewer, outside. */
	for (size_t i = 0; plan->confined && i < plan->entry_count; i++)
		if (plan->entries[i].guarded && !plan->entries[i].type &&
		    plan->entries[i].origin != ORIGIN_APPROVD)
			check_missing(lines, &plan->entries[i], guard, journal);
}

void control_report_finish(struct control_report *report)
{
	if (report->undo.count)
		strlist_add(&report->lines,
			    run_quietly(report->undo.items) == 0
				    ? "each such file was put back as it was; the run's version is "
				      "in approvd diff"
				    : "not each such file could be put back: read them before you "
				      "run git here");
	for (size_t i = 0; i < report->lines.count; i++)
		terminal_say(NULL, "%s", report->lines.items[i]);
	strlist_release(&report->lines);
	strlist_release(&report->undo);
}
