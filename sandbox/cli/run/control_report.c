#include "sandbox/cli/run/control_report.h"

#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/journal/journal.h"

enum {
	/* A file's times lag by a tick of the kernel's, and a call that was let go may wait for a
	   CPU. */
	RACE_BEFORE_MS = 12,
	RACE_AFTER_MS = 250,
	MADE_MAX_ASKED = 200,
};

static bool is_near(struct statx_timestamp time, int64_t passed_ms)
{
	const int64_t ms = time.tv_sec * 1000 + time.tv_nsec / 1000000;

	return ms >= passed_ms - RACE_BEFORE_MS && ms <= passed_ms + RACE_AFTER_MS;
}

/* mv, since the state folder may be on another file system and the path a whole tree. */
static int move(const char *from, const char *to)
{
	char *argv[] = { "/bin/mv", "-T", "--", (char *)from, (char *)to, NULL };
	int status = 1;
	pid_t pid;

	if (program_spawn(&pid, argv, (char *[]){ NULL }, (int[]){ -1, -1, -1 }, "/",
			  ERROR_IGNORED) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status ? -1 : 0;
}

static void move_away(struct strlist *lines, const char *path, const struct journal *journal)
{
	char *folder = journal && journal_get_log(journal)->path
			       ? mem_strdup(journal_get_log(journal)->path)
			       : path_state("moved");
	char unique[9];

	hash_random(unique, sizeof(unique));
	char *place = mem_printf("%s/moved-%s-%s", folder, unique, path_name(path));
	if (path_make_folders(folder, ERROR_IGNORED) == 0 && move(path, place) == 0)
		strlist_take(lines, mem_printf("%s appeared with no review, and was moved to %s",
					       path, place));
	else
		strlist_take(lines,
			     mem_printf("%s appeared with no review, and could not be moved away: "
					"read it before you use this folder",
					path));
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

	real_path_init(&real, NULL, entry->path);
	const char *path = real.links.count ? real.links.items[0] : real.path;
	if ((!attempt || !attempt->granted) &&
	    statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_CTIME | STATX_BTIME, &status) == 0) {
		if (!guard || (attempt && (is_near(status.stx_btime, attempt->passed_ms) ||
					   is_near(status.stx_ctime, attempt->passed_ms))))
			move_away(lines, path, journal);
		else if (guard->newest_thread && entry->origin != ORIGIN_AGENT)
			strlist_take(lines,
				     mem_printf("%s appeared during the run, and was left; if that "
						"was not you, read it before you use this folder",
						path));
	}
	real_path_release(&real);
}

void control_report_ask(struct strlist *lines, struct control_guard *guard)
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

void control_report_make(struct strlist *lines, const struct plan *plan,
			 struct control_guard *guard, const struct journal *journal)
{
	if (guard)
		strlist_add_all(lines, guard->notes.items);
	/* approvd's own files are made by its reviewer, outside. */
	for (size_t i = 0; plan->confined && i < plan->entry_count; i++)
		if (plan->entries[i].guarded && !plan->entries[i].type &&
		    plan->entries[i].origin != ORIGIN_APPROVD)
			check_missing(lines, &plan->entries[i], guard, journal);
}
