/* Notes a path, and keeps its content, before a change. */
#include "sandbox/supervisor/inspector_client.h"
#include "sandbox/supervisor/journal/journal_private.h"

enum {
	COPY_AT_ONCE_BYTES = 256 << 10, /* a larger copy would hold up the receiving thread */
	UNASKED_MAX_BYTES = 256 << 10,  /* to keep less is cheaper than to ask git */
	QUIET_MS = 2000,                /* no file system's clock is coarser */
	MOVE_MAX_DEPTH = 512,
};

struct noted_file *journal_find_file(struct journal *journal, const struct file_state *state,
				     bool adds)
{
	char key[40];

	if (!S_ISREG(state->mode))
		return NULL;
	snprintf(key, sizeof(key), "%" PRIx64 ":%" PRIx64, state->device, state->inode);
	return adds ? map_get_or_add(&journal->files, key, sizeof(struct noted_file))
		    : map_get(&journal->files, key);
}

/* Someone else has changed a path that is not as the run left it. Their version is kept too. */
static int note_path(struct journal *journal, const struct journal_change *change,
		     const struct file_state *state)
{
	struct noted_path *noted = map_get_or_add(&journal->paths, change->path, sizeof(*noted));
	const bool by_another =
		noted->path && !noted->open && !file_state_is_same(state, &noted->after);
	const bool is_first = noted->epoch != journal->epoch || by_another;
	/* Whatever was kept under this inode's number was another file, or another version. */
	const bool is_unknown = by_another || (!noted->path && state->links == 1);

	if ((!noted->path || by_another) && S_ISREG(state->mode))
		journal_find_file(journal, state, true)->found = true;
	if (!noted->path)
		*noted = (struct noted_path){ mem_strdup(change->path), .existed = state->mode };
	/* The last note of a file with several names tells how the others were left. */
	if ((is_first || !noted->open || (S_ISREG(state->mode) && state->links > 1)) &&
	    journal_log_add_state(&journal->log, "before", change->step, state, change->path,
				  change->folder, path_name(change->path)) < 0)
		return -1;
	struct noted_file *file = is_first ? journal_find_file(journal, state, true) : NULL;
	if (file) {
		file->epoch = journal->epoch;
		file->kept_epoch = is_unknown ? 0 : file->kept_epoch;
	}
	noted->epoch = journal->epoch;
	noted->open = true;
	settle_later(journal, noted, change->call);
	return 0;
}

static int copy_file(struct journal *journal, struct noted_file *file, size_t number, int folder,
		     const char *name, struct file_state state)
{
	const int kept = journal->log.folder;

	file->copying = true;
	pthread_mutex_unlock(&journal->lock);
	int rc = journal_copy_file(kept, number, folder, name, &state), code = errno;
	pthread_mutex_lock(&journal->lock);
	file->copying = false;
	pthread_cond_broadcast(&journal->copied);
	errno = code;
	return rc;
}

void journal_unshare_file(struct journal *journal, struct noted_file *file, int folder,
			  const char *name)
{
	char kept[32];

	file->linked = false;
	if (copy_file(journal, file, file->number, folder, name, file->kept) == 0)
		return;
	/* Content that is missing is noticed, and content that has changed might not be. */
	snprintf(kept, sizeof(kept), "%zu", file->number);
	unlinkat(journal->log.folder, kept, 0);
	file->number = file->kept_epoch = 0;
}

static bool is_kept_as_it_is(const struct noted_file *file, const struct file_state *state)
{
	return file->number && file->quiet && file_state_is_same(state, &file->kept) &&
	       state->changed_ns == file->kept.changed_ns;
}

static enum keeping fail(const struct journal *journal, const struct file_state *state,
			 struct error *why)
{
	if (errno != EDQUOT && errno != ENOSPC && journal->log.folder >= 0) {
		(void)error_errno(why, "it cannot be copied");
		return KEEPING_FAILED;
	}
	(void)error_errno(why, "the journal cannot be written");
	return state->size > COPY_AT_ONCE_BYTES ? KEEPING_FAILED : KEEPING_FULL;
}

static enum keeping check_room(const struct journal *journal, uint64_t size, struct error *why)
{
	const uint64_t limit = (uint64_t)journal->max_bytes;

	if (size <= limit && journal->bytes <= limit - size)
		return KEEPING_DONE;
	error_fill(why, 0,
		   "its %" PRIu64 " bytes do not fit the journal, which holds %" PRIu64
		   " of at most %" PRIu64 " (undo.max_bytes)",
		   size, journal->bytes, limit);
	return size > limit / 16 ? KEEPING_FAILED : KEEPING_FULL;
}

/* A file could be changed through another name or a writer's descriptor, and is then copied. */
static enum keeping make_kept_file(struct journal *journal, const struct journal_change *change,
				   struct noted_file *file, const struct file_state *state,
				   bool may_wait, struct error *why)
{
	enum keeping keeping = check_room(journal, state->size, why);

	if (keeping != KEEPING_DONE)
		return keeping;
	if (journal_log_folder(&journal->log) < 0)
		return fail(journal, state, why);
	const size_t number = ++journal->kept_count;
	file->linked = change->harm == HARM_REMOVAL && state->links == 1 &&
		       settle_probe_writers(change->folder, path_name(change->path)) != EAGAIN &&
		       journal_link_file(journal->log.folder, number, change->path, state) == 0;
	if (!file->linked && !may_wait && state->size > COPY_AT_ONCE_BYTES)
		return KEEPING_MUST_WAIT;
	journal->bytes += state->size;
	if (!file->linked &&
	    copy_file(journal, file, number, change->folder, path_name(change->path), *state) < 0) {
		journal->bytes -= state->size;
		return fail(journal, state, why);
	}
	file->number = number;
	file->kept = *state;
	file->quiet = clock_wall_ms() - state->changed_ns / 1000000 > QUIET_MS;
	return KEEPING_DONE;
}

/* Whether the path, or a folder above it, has that number in the map. */
static bool is_marked(const struct map *map, const char *path, size_t number)
{
	char *above = mem_strdup(path);
	const size_t *mark;

	while (!((mark = map_get(map, above)) && *mark == number) && path_go_up(above))
		continue;
	free(above);
	return mark && *mark == number;
}

/* Counts a file that the run made, and says whether it is time to ask if git ignores it. */
static bool is_worth_asking(struct journal *journal, const char *path, uint64_t size)
{
	const uint64_t room = (uint64_t)journal->max_bytes - journal->bytes;

	if (!journal->inspector || is_marked(&journal->ignored, path, 0))
		return false;
	journal->unasked_bytes += size;
	return journal->unasked_bytes > UNASKED_MAX_BYTES || journal->unasked_bytes > room / 64;
}

/* Lets go of the lock. Other calls on the file wait, as they do for a copy. */
static void ask_if_ignored(struct journal *journal, const char *path, struct noted_file *file)
{
	journal->unasked_bytes = 0;
	file->copying = true;
	pthread_mutex_unlock(&journal->lock);
	char *ignored = inspector_client_find_ignored(journal->inspector, path);
	pthread_mutex_lock(&journal->lock);
	file->copying = false;
	pthread_cond_broadcast(&journal->copied);
	if (ignored)
		map_get_or_add(&journal->ignored, ignored, sizeof(size_t));
	free(ignored);
}

static enum keeping keep_locked(struct journal *journal, const struct journal_change *change,
				bool may_wait, struct error *why)
{
	const char *name = path_name(change->path);
	struct noted_file *file;
	struct file_state state;

	/* The call will fail as this look does. */
	if (file_state_read(&state, change->folder, name) < 0)
		return KEEPING_DONE;
	file = journal_find_file(journal, &state, false);
	if (file && (file->copying || file->linked) && !may_wait)
		return KEEPING_MUST_WAIT;
	while (file && file->copying)
		pthread_cond_wait(&journal->copied, &journal->lock);
	if (file && file->linked)
		journal_unshare_file(journal, file, change->folder, name);
	const bool destroys = change->harm != HARM_NONE && S_ISREG(state.mode) && state.size > 0;
	if (note_path(journal, change, &state) < 0)
		return destroys ? fail(journal, &state, why) : KEEPING_DONE;
	/* A file that this step has made is not noted, and needs no keeping. */
	file = destroys ? journal_find_file(journal, &state, false) : NULL;
	const size_t epoch = journal->epoch;
	if (!file || file->epoch != epoch || file->kept_epoch == epoch)
		return KEEPING_DONE;
	if (!file->found && is_worth_asking(journal, change->path, state.size)) {
		if (!may_wait)
			return KEEPING_MUST_WAIT;
		ask_if_ignored(journal, change->path, file);
	}
	if (!file->found && is_marked(&journal->ignored, change->path, 0)) {
		file->kept_epoch = epoch;
		journal_log_add(&journal->log, change->path, "it is ignored, and the run made it",
				"lost %" PRIu64 " %" PRIu64, state.device, state.inode);
		return KEEPING_DONE;
	}
	enum keeping keeping =
		is_kept_as_it_is(file, &state)
			? KEEPING_DONE
			: make_kept_file(journal, change, file, &state, may_wait, why);
	if (keeping != KEEPING_DONE)
		return keeping;
	if (journal_log_add(&journal->log, change->path, NULL, "kept %" PRIu64 " %" PRIu64 " %zu",
			    state.device, state.inode, file->number) < 0)
		return fail(journal, &state, why);
	file->kept_epoch = epoch;
	return KEEPING_DONE;
}

enum keeping journal_keep(struct journal *journal, const struct journal_change *change,
			  bool may_wait, struct error *why)
{
	pthread_mutex_lock(&journal->lock);
	enum keeping keeping = keep_locked(journal, change, may_wait, why);
	pthread_mutex_unlock(&journal->lock);
	return keeping;
}

void journal_note_gap(struct journal *journal, const char *lost, const char *why)
{
	pthread_mutex_lock(&journal->lock);
	if (lost)
		journal_log_add(&journal->log, lost, why, "lost 0 0");
	journal->log.error = journal->log.error ? journal->log.error : ENAMETOOLONG;
	pthread_mutex_unlock(&journal->lock);
}

void journal_allow_loss(struct journal *journal, size_t step, const struct strlist *paths)
{
	pthread_mutex_lock(&journal->lock);
	for (size_t i = 0; step && i < paths->count; i++)
		*(size_t *)map_get_or_add(&journal->allowed_losses, paths->items[i], sizeof(step)) =
			step;
	pthread_mutex_unlock(&journal->lock);
}

bool journal_is_loss_allowed(struct journal *journal, const struct journal_change *change)
{
	pthread_mutex_lock(&journal->lock);
	bool allowed = is_marked(&journal->allowed_losses, change->path, change->step);
	pthread_mutex_unlock(&journal->lock);
	return allowed;
}

void journal_note_loss(struct journal *journal, const struct journal_change *change,
		       const char *why)
{
	struct file_state state;

	pthread_mutex_lock(&journal->lock);
	if (file_state_read(&state, change->folder, path_name(change->path)) == 0 && state.mode) {
		struct noted_file *file = journal_find_file(journal, &state, true);

		if (file)
			file->kept_epoch = journal->epoch;
		journal_log_add(&journal->log, change->path, why, "lost %" PRIu64 " %" PRIu64,
				state.device, state.inode);
	}
	pthread_mutex_unlock(&journal->lock);
}

/* from->folder is the host's: in view, which is the caller's, a mount hides each closed path. */
static void note_tree(struct journal *journal, const struct journal_change *from, int view,
		      const char *to, int depth)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	const int fd = openat(from->folder, path_name(from->path), flags);
	const int inside = openat(view, path_name(from->path), flags);
	DIR *folder = fd < 0 || depth == MOVE_MAX_DEPTH ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder)
		fd_close(fd);
	while (folder && (entry = readdir(folder))) {
		if (text_is(entry->d_name, ".") || text_is(entry->d_name, ".."))
			continue;
		char *old = mem_printf("%s/%s", from->path, entry->d_name);
		char *new = mem_printf("%s/%s", to, entry->d_name);
		struct journal_change below = { old, fd, HARM_NONE, from->step, from->call };
		struct journal_change moved = { new, -1, HARM_NONE, from->step, from->call };
		struct file_state there, seen;

		(void)!journal_keep(journal, &below, true, ERROR_IGNORED);
		pthread_mutex_lock(&journal->lock);
		if (file_state_read(&there, fd, entry->d_name) == 0 &&
		    (file_state_read(&seen, inside, entry->d_name) < 0 ||
		     seen.device != there.device || seen.inode != there.inode))
			journal_log_add(&journal->log, old, new, "closed");
		/* Two folders that trade places may each have the name. */
		if (file_state_read_path(&there, new) == 0 && !there.mode)
			note_path(journal, &moved, &there);
		pthread_mutex_unlock(&journal->lock);
		if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN)
			note_tree(journal, &below, inside, new, depth + 1);
		free(old);
		free(new);
	}
	fd_close(inside);
	if (folder)
		closedir(folder);
}

void journal_note_move(struct journal *journal, const struct journal_change *from, const char *to)
{
	char *above = path_resolve(from->path, "..");
	struct journal_change on_host = *from;

	on_host.folder = path_open(AT_FDCWD, above);
	note_tree(journal, &on_host, from->folder, to, 0);
	fd_close(on_host.folder);
	free(above);
}
