#include "sandbox/cli/runs/uncommitted.h"

#include "sandbox/cli/runs/old_repository.h"

enum {
	TIME_LIMIT_MS = 2000,
	PATHSPECS_MAX = 64,
	FIRST_BATCH = 64, /* of paths for one git; often they are enough */
	BATCH = 4096,
	HASHED_MAX = 1000,
};

enum file_status { FILE_UNTRACKED, FILE_UNSURE, FILE_NO_LOSS, FILE_UNCOMMITTED };

struct deleted_file {
	const struct path_change *change;
	const char *name; /* relative to the top */
	enum file_status status;
	const char *object; /* in the index */
};

/* The deleted files of one repository, in the order of their names. */
struct deletions {
	char *top;
	struct deleted_file *files;
	size_t count, capacity;
};

struct search {
	const struct run_summary *summary;
	struct uncommitted *found;
	size_t enough;
	struct map by_folder; /* the deletions that its files belong to; `outside` if none */
	struct deletions outside, **repositories;
	size_t count, capacity;
};

static struct deletions *find_repository(struct search *search, const char *folder)
{
	struct deletions *deletions = map_get(&search->by_folder, folder);

	if (deletions)
		return deletions;
	char *git = path_resolve(folder, ".git"), *parent = mem_strdup(folder);
	const struct path_change *change = run_changes_find(&search->summary->changes, git);
	if (change && change->kind == CHANGE_DELETED) {
		deletions = &search->outside;
	} else if (change ? change->kind != CHANGE_MADE : access(git, F_OK) == 0) {
		search->repositories = mem_grow(search->repositories, search->count,
						&search->capacity, sizeof(deletions));
		search->repositories[search->count++] = deletions = mem_alloc(sizeof(*deletions));
		deletions->top = mem_strdup(folder);
	} else {
		deletions = path_go_up(parent) ? find_repository(search, parent) : &search->outside;
	}
	map_put(&search->by_folder, folder, deletions);
	free(parent);
	free(git);
	return deletions;
}

static const char *inode_key(char key[40], const struct file_state *state)
{
	snprintf(key, 40, "%" PRIx64 ":%" PRIx64, state->device, state->inode);
	return key;
}

/* An inode's number can come again, but what was kept under this very name was destroyed there. */
static bool was_moved(const struct path_change *change, const struct map *living)
{
	const struct path_note *old = change->old;
	char key[40];

	if (old->content && old->state.size && text_is(old->content->path, change->path))
		return false;
	const struct file_state *left = map_get(living, inode_key(key, &old->state));
	return left && ((S_ISREG(old->state.mode) && old->state.size) ||
			file_state_is_same(left, &old->state));
}

static void add_deleted(struct search *search, const struct path_change *change)
{
	char *folder = mem_strdup(change->path);

	path_go_up(folder);
	struct deletions *deletions = find_repository(search, folder);
	free(folder);
	if (!deletions->top)
		return;
	deletions->files = mem_grow(deletions->files, deletions->count, &deletions->capacity,
				    sizeof(*deletions->files));
	deletions->files[deletions->count++] =
		(struct deleted_file){ change, .name = change->path + strlen(deletions->top) +
						       (deletions->top[1] != '\0') };
}

static void collect_deleted(struct search *search)
{
	const struct run_changes *changes = &search->summary->changes;
	struct map living = { 0 };
	char key[40];

	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].left.mode)
			map_put(&living, inode_key(key, &changes->items[i].left),
				&changes->items[i].left);
	for (size_t i = 0; i < changes->count; i++) {
		const struct path_change *change = &changes->items[i];

		if (change->kind != CHANGE_DELETED || strstr(change->path, "/.git/") ||
		    was_moved(change, &living))
			continue;
		if (text_ends(change->path, "/.git"))
			strlist_add(&search->found->paths, change->path);
		else if (path_change_is_of_file(change))
			add_deleted(search, change);
	}
	map_release(&living, NULL);
}

static int by_name(const void *name, const void *file)
{
	return strcmp(name, ((const struct deleted_file *)file)->name);
}

static struct deleted_file *find_file(const struct deletions *deletions, const char *name)
{
	return bsearch(name, deletions->files, deletions->count, sizeof(*deletions->files),
		       by_name);
}

/* The files themselves if they are few, and else the folder that holds them all. */
static void choose_pathspecs(const struct deletions *deletions, struct strlist *pathspecs)
{
	const char *first = deletions->files[0].name,
		   *last = deletions->files[deletions->count - 1].name;
	size_t shared = 0;

	for (size_t i = 0; deletions->count <= PATHSPECS_MAX && i < deletions->count; i++)
		strlist_add(pathspecs, deletions->files[i].name);
	for (size_t i = 0; first[i] && first[i] == last[i]; i++)
		shared = first[i] == '/' ? i + 1 : shared;
	if (!pathspecs->count && shared)
		strlist_take(pathspecs, mem_strndup(first, shared));
}

/* As git does, this takes a file whose size and time are those in the index for unchanged. */
static enum file_status compare_with_index(const struct file_state *state, const char *details)
{
	const char *time = strstr(details, "mtime: "), *size = strstr(details, "size: ");
	char *end;

	if (!time || !size)
		return FILE_UNSURE;
	const uint64_t seconds = strtoull(time + strlen("mtime: "), &end, 10);
	const uint64_t ns = seconds * 1000000000 + (*end ? strtoull(end + 1, NULL, 10) : 0);
	const uint64_t bytes = strtoull(size + strlen("size: "), NULL, 10);
	if (bytes != (uint32_t)state->size)
		return bytes ? FILE_UNCOMMITTED : FILE_UNSURE;
	return ns == (uint64_t)state->modified_ns ? FILE_NO_LOSS : FILE_UNSURE;
}

/* An entry is "MODE OBJECT STAGE\tNAME\0", and then indented lines of details. */
static void read_index(struct deletions *deletions, struct buf *listing)
{
	char *end = listing->data + listing->len;

	for (char *entry = listing->data; entry < end;) {
		char *tab = strchr(entry, '\t'), *object = strchr(entry, ' ');
		char *details = entry + strlen(entry) + 1;

		if (!tab || !object || details >= end)
			return;
		for (entry = details; entry < end && *entry == ' ';)
			entry = strchrnul(entry, '\n') + 1;
		entry[-1] = '\0';
		struct deleted_file *file = find_file(deletions, tab + 1);
		if (!file)
			continue;
		file->object = object + 1;
		file->status = compare_with_index(&file->change->old->state, details);
	}
}

static void mark_staged(struct deletions *deletions, const struct buf *names)
{
	for (size_t at = 0; at < names->len; at += strlen(names->data + at) + 1) {
		struct deleted_file *file = find_file(deletions, names->data + at);

		if (file && file->status != FILE_UNTRACKED)
			file->status = FILE_UNCOMMITTED;
	}
}

/* Those that are left unsure were not checked. */
static void compare_contents(struct deletions *deletions, const struct old_repository *repository)
{
	struct deleted_file *hashed[HASHED_MAX] = { 0 };
	struct strlist places = STRLIST_INIT;
	struct git_run run;

	for (size_t i = 0; i < deletions->count && places.count < HASHED_MAX; i++) {
		struct deleted_file *file = &deletions->files[i];
		char *place = file->status == FILE_UNSURE
				      ? old_content_find(repository->summary, file->change->path)
				      : NULL;

		if (place) {
			hashed[places.count] = file;
			strlist_take(&places, place);
		}
	}
	if (!places.count)
		return;
	old_repository_start(repository, &run,
			     (const char *[]){ "hash-object", "--no-filters", NULL }, &places);
	char *rest = git_run_wait(&run) == 0 ? run.output.data : NULL;
	for (size_t i = 0; i < places.count && rest && hashed[i]; i++)
		hashed[i]->status = text_starts(hashed[i]->object, strsep(&rest, "\n"))
					    ? FILE_NO_LOSS
					    : FILE_UNCOMMITTED;
	git_run_release(&run);
	strlist_release(&places);
}

static int judge_tracked(struct deletions *deletions, const struct old_repository *repository)
{
	const char *list[] = {
		"--literal-pathspecs", "ls-files", "-z", "--stage", "--debug", NULL
	};
	const char *diff[] = { "--literal-pathspecs", "diff-index",     "-z", "--cached",
			       "--name-only",         repository->head, NULL };
	struct strlist pathspecs = STRLIST_INIT;
	struct git_run index, staged;

	choose_pathspecs(deletions, &pathspecs);
	old_repository_start(repository, &index, list, &pathspecs);
	if (repository->head)
		old_repository_start(repository, &staged, diff, &pathspecs);
	int rc = git_run_wait(&index);
	if (rc == 0 && index.output.len)
		read_index(deletions, &index.output);
	if (repository->head) {
		rc |= git_run_wait(&staged);
		mark_staged(deletions, &staged.output);
		git_run_release(&staged);
	}
	for (size_t i = 0; !repository->head && i < deletions->count; i++)
		if (deletions->files[i].status != FILE_UNTRACKED)
			deletions->files[i].status = FILE_UNCOMMITTED;
	if (rc == 0)
		compare_contents(deletions, repository);
	git_run_release(&index);
	strlist_release(&pathspecs);
	return rc;
}

/* The outermost folder above a file that went too, relative to the top and to be freed; or NULL. */
static char *find_deleted_folder(const struct search *search, const struct deleted_file *file)
{
	for (const char *slash = file->name; (slash = strchr(slash, '/')); slash++) {
		char *path = mem_strndup(file->change->path, (size_t)(slash - file->change->path));
		const bool went = run_changes_find(&search->summary->changes, path) != NULL;

		free(path);
		if (went)
			return mem_strndup(file->name, (size_t)(slash - file->name));
	}
	return NULL;
}

static bool is_below(const char *name, const char *folder)
{
	return text_starts(name, folder) && name[strlen(folder)] == '/';
}

/* One answer about node_modules settles all that was in it. */
static int skip_ignored_folders(const struct search *search, struct deletions *deletions,
				struct old_repository *repository)
{
	struct strlist folders = STRLIST_INIT;
	struct map ignored = { 0 };

	for (size_t i = 0; i < deletions->count && folders.count < FIRST_BATCH; i++) {
		const struct deleted_file *file = &deletions->files[i];
		char *folder = NULL;

		if (file->status == FILE_UNTRACKED &&
		    !(folders.count && is_below(file->name, folders.items[folders.count - 1])) &&
		    (folder = find_deleted_folder(search, file)))
			strlist_take(&folders, folder);
	}
	int rc = old_repository_find_ignored(repository, &folders, true, &ignored);
	for (size_t i = 0; i < folders.count; i++) {
		const bool is_ignored = map_get(&ignored, folders.items[i]) != NULL;

		for (size_t j = 0; is_ignored && j < deletions->count; j++)
			if (deletions->files[j].status == FILE_UNTRACKED &&
			    is_below(deletions->files[j].name, folders.items[i]))
				deletions->files[j].status = FILE_NO_LOSS;
	}
	map_release(&ignored, NULL);
	strlist_release(&folders);
	return rc;
}

static int add_untracked(struct search *search, const struct deletions *deletions,
			 struct old_repository *repository)
{
	size_t next = 0;
	int rc = 0;

	for (size_t batch = FIRST_BATCH; rc == 0 && next < deletions->count; batch = BATCH) {
		struct strlist names = STRLIST_INIT;
		struct map ignored = { 0 };

		for (; next < deletions->count && names.count < batch; next++)
			if (deletions->files[next].status == FILE_UNTRACKED)
				strlist_add(&names, deletions->files[next].name);
		rc = batch == BATCH && names.count && search->found->paths.count > search->enough
			     ? -1
			     : old_repository_find_ignored(repository, &names, false, &ignored);
		for (size_t i = 0; rc == 0 && i < names.count; i++)
			if (!map_get(&ignored, names.items[i]))
				strlist_take(&search->found->paths,
					     path_resolve(deletions->top, names.items[i]));
		map_release(&ignored, NULL);
		strlist_release(&names);
	}
	return rc;
}

static int judge_deletions(struct search *search, struct deletions *deletions,
			   struct old_repository *repository)
{
	if (old_repository_init(repository) < 0 || judge_tracked(deletions, repository) < 0)
		return -1;
	for (size_t i = 0; i < deletions->count; i++) {
		if (deletions->files[i].status == FILE_UNCOMMITTED)
			strlist_add(&search->found->paths, deletions->files[i].change->path);
		search->found->is_partial |= deletions->files[i].status == FILE_UNSURE;
	}
	if (deletions->count > FIRST_BATCH &&
	    skip_ignored_folders(search, deletions, repository) < 0)
		return -1;
	return add_untracked(search, deletions, repository);
}

void uncommitted_find(struct uncommitted *found, const struct run_summary *summary,
		      const struct plan *plan, size_t enough)
{
	struct search search = { .summary = summary, .found = found, .enough = enough };
	struct git_runner *runner = git_runner_new(plan, getenv("PATH"));
	const int64_t deadline_ms = clock_steady_ms() + TIME_LIMIT_MS;

	*found = (struct uncommitted){ 0 };
	collect_deleted(&search);
	/* A thread that waits for a name server may outlive the run, so this must not fork. */
	const bool has_git = search.count && git_runner_spawn(runner, ERROR_IGNORED) == 0;
	for (size_t i = 0; i < search.count; i++) {
		struct deletions *deletions = search.repositories[i];
		struct old_repository repository = { summary, runner, deadline_ms,
						     .top = deletions->top };

		if (!has_git || found->paths.count > enough ||
		    judge_deletions(&search, deletions, &repository) < 0)
			found->is_partial = true;
		old_repository_release(&repository);
		free(deletions->top);
		free(deletions->files);
		free(deletions);
	}
	git_runner_free(runner);
	free(search.repositories);
	map_release(&search.by_folder, NULL);
}
