/*
 * Files that only make sense together. A later commit needs the objects that the run wrote, though
 * it touches none of them, and an old write-ahead log ruins a database that has moved on.
 */
#include "sandbox/cli/undo/undo.h"

#include <fts.h>

size_t undo_git_folder_length(const char *path)
{
	for (const char *dot = path; (dot = strstr(dot, ".git")); dot++) {
		const size_t len = (size_t)(dot - path) + strlen(".git");

		if (path[len] && path[len] != '/')
			continue;
		if (dot[-1] == '/')
			return len;
		char *head = mem_printf("%.*s/HEAD", (int)len, path);
		const bool is_bare = access(head, F_OK) == 0;
		free(head);
		if (is_bare)
			return len;
	}
	return 0;
}

/* in_git is what follows the git folder. A submodule's objects are further down. */
static bool is_object(const char *in_git)
{
	return text_starts(in_git, "/objects/") ||
	       (text_starts(in_git, "/modules/") && strstr(in_git, "/objects/"));
}

/* Git rewrites these when it only looks. Staging a change also writes, or touches, an object. */
static bool is_refreshed(const char *in_git)
{
	return !strstr(in_git, "/refs/") &&
	       (text_list_matches("index sharedindex.* FETCH_HEAD", path_name(in_git)) ||
		strstr(in_git, "/fsmonitor--daemon"));
}

static bool was_restored_last(const struct undo *undo, const struct undo_path *path)
{
	const struct later_note *later = later_runs_find(&undo->selection.later, path->path);

	while (later && later->note->kind != NOTE_RESTORES)
		later = later->previous;
	return later && later->result && file_state_is_same(&later->note->state, &path->old->state);
}

void undo_judge_git_path(const struct undo *undo, struct undo_path *path)
{
	const char *in_git = path->path + undo_git_folder_length(path->path);
	const struct file_state *left = &path->change->left;

	if (!S_ISREG(path->now.actual.mode) || !S_ISREG(left->mode))
		return;
	if (is_refreshed(in_git)) {
		path->is_runs = true;
		path->differs = path->differs && !was_restored_last(undo, path);
	} else if (is_object(in_git) && path->now.actual.size == left->size) {
		/* Git touches an object that it would write again. */
		path->is_runs = true;
	}
}

static bool is_asked_whole(const struct undo *undo, const char *path, size_t len)
{
	char *folder = mem_strndup(path, len);
	const bool whole = change_scope_has(&undo->selection.scope, folder);

	free(folder);
	return whole;
}

void undo_select_objects(struct undo *undo)
{
	const struct strlist *asked = &undo->selection.paths;

	for (size_t i = 0; i < asked->count; i++) {
		const size_t len = undo_git_folder_length(asked->items[i]);

		if (!len || is_asked_whole(undo, asked->items[i], len))
			continue;
		for (size_t j = 0; j < undo->count; j++) {
			struct undo_path *path = undo->paths[j];

			if (strncmp(path->path, asked->items[i], len) != 0 ||
			    !is_object(path->path + len))
				continue;
			if (path->now.actual.mode)
				undo_leave(path, "an object goes only with the whole repository");
			else if (path->is_runs && path->differs)
				path->outcome = OUTCOME_RESTORE;
		}
	}
}

static int64_t start_of(const struct selection *selection)
{
	const size_t since = selection->scope.since;

	return ((since ? selection->run->steps[since - 1].started_ms : selection->run->started_ms) +
		1) *
	       1000000;
}

static bool is_born_after(const char *path, int64_t time_ns)
{
	struct statx status;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
	       status.stx_mask & STATX_BTIME &&
	       status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec > time_ns;
}

static bool is_later_work(struct undo *undo, const char *path, size_t len)
{
	const struct selection *selection = &undo->selection;
	const struct undo_path *known = map_get(&undo->by_path, path);
	struct present now;

	if (is_refreshed(path + len) || text_is(path_name(path), UNDO_DRAFT))
		return false;
	present_init(&now, selection, &undo->folder, path);
	present_release(&now);
	const int64_t time_ns = now.traced.modified_ns;
	if (time_ns <= start_of(selection) || now.half_restored || now.undone_by)
		return false;
	if (!is_object(path + len))
		return !known || !known->is_runs;
	if (!known && !now.restored && is_born_after(path, start_of(selection)))
		return true;
	if (known && !known->change->new)
		return !known->is_runs;
	return time_ns > selection->run->ended_ns && !later_runs_cover(&selection->later, time_ns);
}

/* Returns the path of something that someone else has written, for the caller to free; or NULL. */
static char *find_later_work(struct undo *undo, char *folder)
{
	FTS *tree = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	const int64_t start = start_of(&undo->selection) / 1000000000;
	char *found = NULL;

	for (const FTSENT *item; tree && !found && (item = fts_read(tree));)
		if (item->fts_info == FTS_F && item->fts_statp->st_mtime >= start &&
		    is_later_work(undo, item->fts_path, strlen(folder)))
			found = mem_strdup(item->fts_path);
	if (tree)
		fts_close(tree);
	return found;
}

struct repository {
	struct undo_path **paths;
	size_t count;
};

/* The command for a branch that the run changed, if there is one. The caller frees it. */
static char *advise_part(const struct selection *selection, size_t len,
			 const struct repository *repository)
{
	for (size_t i = 0; i < repository->count; i++) {
		const struct undo_path *path = repository->paths[i];

		if (path->outcome != OUTCOME_RESTORE || !S_ISREG(path->old->state.mode) ||
		    !text_starts(path->path + len, "/refs/heads/"))
			continue;
		char *word = text_shell_line(
			(char *[]){ (char *)selection_show(selection, path->path), NULL });
		char *advice =
			selection->scope.since
				? mem_printf(": approvd undo " SHORT_ID " --since %zu -- %s",
					     selection->run->id, selection->scope.since, word)
				: mem_printf(": approvd undo " SHORT_ID " -- %s",
					     selection->run->id, word);
		free(word);
		return advice;
	}
	return mem_strdup(", name it after --");
}

static bool check_repository(struct undo *undo, char *folder, const struct repository *repository)
{
	const struct undo_path *left = NULL;
	bool restores = false, matters = false;

	for (size_t i = 0; i < repository->count; i++) {
		const struct undo_path *path = repository->paths[i];

		restores |= path->outcome == OUTCOME_RESTORE;
		matters |= !is_refreshed(path->path + strlen(folder));
		if (path->outcome == OUTCOME_LEAVE && path->why && !left)
			left = path;
	}
	if ((!restores && !left) || !change_scope_has(&undo->selection.scope, folder) ||
	    access(folder, F_OK) < 0)
		return false;
	char *later = find_later_work(undo, folder);
	if (!later && !left)
		return false;
	const struct selection *selection = &undo->selection;
	char *advice = advise_part(selection, strlen(folder), repository);
	if (matters)
		strlist_take(
			&undo->notices,
			mem_printf("%s: a repository is undone whole or not at all, and %s: %s. "
				   "To restore a part, such as a branch%s",
				   selection_show(selection, folder),
				   selection_show(selection, later ? later : left->path),
				   later ? "someone else has written it since" : left->why,
				   advice));
	free(advice);
	for (size_t i = 0; i < repository->count; i++) {
		repository->paths[i]->outcome = matters ? OUTCOME_LEAVE : OUTCOME_NOTHING;
		repository->paths[i]->why = NULL;
	}
	free(later);
	return true;
}

bool undo_check_repositories(struct undo *undo)
{
	struct strlist folders = STRLIST_INIT;
	struct map repositories = { 0 };
	bool more = false;

	for (size_t i = 0; i < undo->count; i++) {
		struct undo_path *path = undo->paths[i];
		const size_t len =
			path->outcome == OUTCOME_NOTHING ? 0 : undo_git_folder_length(path->path);

		if (!len)
			continue;
		char *folder = mem_strndup(path->path, len);
		struct repository *repository =
			map_get_or_add(&repositories, folder, sizeof(*repository));
		if (!repository->count)
			strlist_add(&folders, folder);
		repository->paths = arena_grow(&undo->arena, repository->paths, repository->count,
					       sizeof(void *));
		repository->paths[repository->count++] = path;
		free(folder);
	}
	for (size_t i = 0; i < folders.count; i++)
		more |= check_repository(undo, folders.items[i],
					 map_get(&repositories, folders.items[i]));
	strlist_release(&folders);
	map_release(&repositories, free);
	return more;
}

static const char *const sqlite_suffixes[] = { "", "-wal", "-journal", "-shm" };

static bool is_database(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)];
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const bool is = fd >= 0 && read(fd, start, sizeof(start)) == sizeof(start) &&
			memcmp(start, magic, sizeof(magic)) == 0;

	fd_close(fd);
	return is;
}

/* Whether this part stays, and is not what it was. What is in -shm is rebuilt from the others. */
static bool has_moved_on(const struct undo *undo, const char *part)
{
	const struct undo_path *known = map_get(&undo->by_path, part);
	struct file_state state;

	if (known && known->outcome == OUTCOME_RESTORE)
		return false;
	if (known && known->is_runs)
		return known->differs && known->now.actual.size;
	return file_state_read(&state, AT_FDCWD, part) == 0 && state.size &&
	       state.modified_ns > start_of(&undo->selection);
}

static bool check_database(const struct undo *undo, struct undo_path *path)
{
	size_t len = strlen(path->path);
	bool moved_on = false;

	for (size_t i = 1; i < COUNT_OF(sqlite_suffixes); i++)
		if (text_ends(path->path, sqlite_suffixes[i]))
			len -= strlen(sqlite_suffixes[i]);
	if (!path->path[len] && !path->now.actual.size)
		return false;
	for (size_t i = 0; !moved_on && i + 1 < COUNT_OF(sqlite_suffixes); i++) {
		char *part = mem_printf("%.*s%s", (int)len, path->path, sqlite_suffixes[i]);

		moved_on = has_moved_on(undo, part);
		part[len] = '\0';
		moved_on = moved_on && is_database(part);
		free(part);
	}
	return moved_on && undo_leave(path, "another file of its database is left as it is");
}

bool undo_check_databases(struct undo *undo)
{
	bool more = false;

	for (size_t i = 0; i < undo->count; i++)
		if (undo->paths[i]->outcome == OUTCOME_RESTORE)
			more |= check_database(undo, undo->paths[i]);
	return more;
}
