/* Looks at each file that would be lost, as the journal's keeper will. */
#include "policy/journal/file_state.h"
#include "sandbox/inspector/undo/ignored.h"
#include "sandbox/inspector/undo/journal_follower.h"
#include "sandbox/inspector/undo/losses.h"

struct survey {
	const struct evidence_view *view;
	struct ignored ignored;
	struct journal_room room;
	int64_t deadline_ms;
	bool deletes;       /* the path at hand, which is otherwise overwritten */
	bool takes_no_work; /* a file that is not disposable ends the survey */
	uint64_t bytes, copied_bytes;
	enum undoing undoing; /* it ends once this is not UNDOING_POSSIBLE */
	struct error *why;
};

static bool end(struct survey *survey, enum undoing undoing, const char *path, const char *why)
{
	survey->undoing = undoing;
	error_fill(survey->why, 0, "%.300s %s", path, why);
	return false;
}

static bool has_beside(const struct evidence_view *view, const char *path, const char *name)
{
	char *other = mem_printf("%.*s%s", (int)(path_name(path) - path), path, name);
	bool has = disk_has(view, other);

	free(other);
	return has;
}

static bool marks_repository(const struct evidence_view *view, const char *path)
{
	return text_list_has(".git .hg .jj .svn", path_name(path)) ||
	       (text_is(path_name(path), "HEAD") && has_beside(view, path, "objects") &&
		has_beside(view, path, "refs"));
}

static bool is_disposable(struct survey *survey, const char *path, const struct stat *status,
			  enum provenance provenance)
{
	if (disk_access(survey->view, path) != PLAN_WRITE || provenance == PROVENANCE_MOVED)
		return false;
	if (provenance == PROVENANCE_MADE)
		return true;
	return !marks_repository(survey->view, path) &&
	       (S_ISDIR(status->st_mode) ||
		ignored_find(&survey->ignored, path) == IGNORING_SETTLED);
}

static bool count_file(struct survey *survey, const char *path, const struct stat *status,
		       enum provenance provenance)
{
	if (provenance >= PROVENANCE_REPLACED && ignored_find(&survey->ignored, path))
		return true;
	survey->bytes += (uint64_t)status->st_size;
	if (survey->deletes && status->st_nlink == 1 && status->st_dev == survey->room.device)
		return true;
	survey->copied_bytes += (uint64_t)status->st_size;
	return !status->st_size || access(path, R_OK) == 0 ||
	       end(survey, UNDOING_IMPOSSIBLE, path, "cannot be read, so it cannot be kept");
}

static bool visit(const char *path, const struct stat *status, void *arg)
{
	struct survey *survey = arg;

	if (survey->undoing != UNDOING_POSSIBLE)
		return false;
	if (!status || (S_ISDIR(status->st_mode) && access(path, R_OK | X_OK) < 0))
		return end(survey, UNDOING_UNKNOWN, path, "cannot be looked at");
	if (clock_steady_ms() > survey->deadline_ms)
		return end(survey, UNDOING_UNKNOWN, path, "was not reached in time");
	if (!plan_is_journaled(survey->view->plan, path))
		return end(survey, UNDOING_IMPOSSIBLE, path,
			   "lies where the journal keeps nothing");
	enum provenance provenance = journal_follower_trace(survey->view->journal, path, status);
	if (survey->takes_no_work && !is_disposable(survey, path, status, provenance))
		return end(survey, UNDOING_UNKNOWN, path, "may be someone's work");
	if (S_ISREG(status->st_mode))
		return count_file(survey, path, status, provenance);
	return S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode) ||
	       (survey->deletes && (S_ISFIFO(status->st_mode) || provenance == PROVENANCE_MADE)) ||
	       end(survey, UNDOING_IMPOSSIBLE, path, "is no ordinary file");
}

static void walk(struct survey *survey, const struct strlist *paths, size_t budget)
{
	for (size_t i = 0; i < paths->count && survey->undoing == UNDOING_POSSIBLE; i++) {
		const char *path = paths->items[i];

		if (!plan_is_journaled(survey->view->plan, path))
			end(survey, UNDOING_IMPOSSIBLE, path,
			    "lies where the journal keeps nothing");
		else if (!disk_walk(survey->view, path, &budget, visit, survey) &&
			 survey->undoing == UNDOING_POSSIBLE)
			end(survey, UNDOING_UNKNOWN, path, "holds too much to count");
	}
}

static void check_room(struct survey *survey, enum undoing otherwise)
{
	const struct journal_room *room = &survey->room;

	if (survey->undoing == UNDOING_IMPOSSIBLE)
		return;
	if (survey->bytes > room->bytes)
		error_fill(survey->why, 0,
			   "up to %" PRIu64 " bytes would be lost, and the journal has room for "
			   "%" PRIu64 " (undo.max_bytes)",
			   survey->bytes, room->bytes);
	else if (survey->copied_bytes > room->disk_bytes &&
		 survey->copied_bytes >= JOURNAL_LARGE_COPY_BYTES)
		error_fill(survey->why, 0,
			   "the journal's disk has no room for a copy of %" PRIu64 " bytes",
			   survey->copied_bytes);
	else
		return;
	survey->undoing = otherwise;
}

static bool has_folder(const struct strlist *paths)
{
	struct stat status;

	for (size_t i = 0; i < paths->count; i++)
		if (lstat(paths->items[i], &status) == 0 && S_ISDIR(status.st_mode))
			return true;
	return false;
}

/* A write to a folder seldom replaces all that is in it. */
static enum undoing survey_all(const struct losses *losses, const struct evidence_view *view,
			       bool takes_no_work, struct error *why)
{
	struct strlist targets = STRLIST_INIT;

	journal_follower_update(view->journal);
	strlist_add_all(&targets, losses->deleted.items);
	strlist_add_all(&targets, losses->overwritten.items);
	struct survey survey = { .view = view,
				 .ignored = { .view = view, .targets = &targets },
				 .room = journal_follower_room(view->journal),
				 .deadline_ms = clock_steady_ms() + LOSSES_TIMEOUT_MS,
				 .deletes = true,
				 .takes_no_work = takes_no_work,
				 .undoing = UNDOING_POSSIBLE,
				 .why = why };
	walk(&survey, &losses->deleted, LOSSES_MAX_ENTRIES);
	check_room(&survey, UNDOING_IMPOSSIBLE);
	if (survey.undoing == UNDOING_POSSIBLE) {
		survey.deletes = false;
		walk(&survey, &losses->overwritten, DISK_MAX_ENTRIES);
		check_room(&survey, UNDOING_IMPOSSIBLE);
		if (survey.undoing == UNDOING_IMPOSSIBLE && has_folder(&losses->overwritten))
			survey.undoing = UNDOING_UNKNOWN;
	}
	ignored_release(&survey.ignored);
	strlist_release(&targets);
	return survey.undoing;
}

enum undoing losses_check_keeping(const struct losses *losses, const struct evidence_view *view,
				  struct error *why)
{
	enum undoing undoing = survey_all(losses, view, false, why);

	if (undoing != UNDOING_POSSIBLE || !losses->unknown)
		return undoing;
	error_fill(why, 0, "%s", losses->unknown);
	return UNDOING_UNKNOWN;
}

static bool is_missing_or_empty(const struct evidence_view *view, const char *path)
{
	DIR *folder = opendir(path);
	size_t count = 0;

	if (!folder)
		return !disk_has(view, path);
	while (count <= 2 && readdir(folder))
		count++;
	closedir(folder);
	return count <= 2;
}

/*
 * A name in the workspace that holds nothing, and that neither git nor the run knows as one for
 * output, suggests that the command means another place than is seen here.
 */
static bool is_disposable_target(const struct evidence_view *view, const char *path)
{
	const struct strlist *roots = &view->plan->workspace;
	char *folder = path_resolve(path, "..");
	bool disposable =
		disk_access(view, folder) == PLAN_WRITE && disk_access(view, path) == PLAN_WRITE;
	bool in_workspace = false;

	free(folder);
	for (size_t i = 0; i < roots->count; i++) {
		disposable &= !path_within(roots->items[i], path);
		in_workspace |= path_within(path, roots->items[i]);
	}
	if (!disposable || !in_workspace || !is_missing_or_empty(view, path) ||
	    journal_follower_has(view->journal, path))
		return disposable;
	char *ignored = ignored_find_highest(view, path);
	disposable = ignored;
	free(ignored);
	return disposable;
}

bool losses_are_disposable(const struct losses *losses, const struct evidence_view *view)
{
	bool disposable = !losses->unknown;
	struct error why;

	journal_follower_update(view->journal);
	for (size_t i = 0; i < losses->deleted.count && disposable; i++)
		disposable = is_disposable_target(view, losses->deleted.items[i]);
	return disposable &&
	       ignored_tracks_nothing(
		       &(struct ignored){ .view = view, .targets = &losses->deleted }) &&
	       survey_all(losses, view, true, &why) == UNDOING_POSSIBLE;
}
