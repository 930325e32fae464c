/*
 * Each of undo's changes. First a `restores` record says what the path is about to stand for, then
 * the journal keeps what is there, and then it changes. A path is reached through no link.
 */
#include "sandbox/cli/undo/content.h"
#include "sandbox/cli/undo/undo.h"

#include <linux/fs.h>
#include <sys/sendfile.h>

enum {
	CLONE_MIN_BYTES = 64 << 10,
	COPY_PART_BYTES = 8 << 20,
	BATCH_THREADS = 4,
	THREADED_MIN_FILES = 64,
};

static void add_record(struct buf *records, const char *kind, int64_t number, const char *path,
		       const struct path_note *note)
{
	const struct file_state *state = &note->state;

	buf_printf(records,
		   "%s %" PRId64 " %o %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64
		   " %" PRId64 "%c%s%c%s%c\n",
		   kind, number, state->mode, state->group, state->links, state->device,
		   state->inode, state->size, state->modified_ns, state->changed_ns, 0, path, 0,
		   note->text ? note->text : "", 0);
}

/* Takes the records. The log gets all of them or none. */
static int write_records(const struct undo *undo, struct buf *records)
{
	const ssize_t written = write(undo->log.fd, buf_text(records), records->len);
	const int rc = written == (ssize_t)records->len ? 0 : -1;

	if (rc < 0 && written > 0) {
		(void)!ftruncate(undo->log.fd, lseek(undo->log.fd, 0, SEEK_END) - written);
		errno = ENOSPC;
	}
	buf_release(records);
	return rc;
}

static int announce(struct undo *undo, const char *path, const struct path_note *note,
		    int64_t time_ns)
{
	struct buf records = BUF_INIT;

	add_record(&records, "restores", time_ns, path, note);
	return write_records(undo, &records);
}

/* Returns the path's folder, borrowed. What is made where nothing was cannot overwrite. */
static int keep(struct undo *undo, const struct undo_path *path, enum harm harm)
{
	const int folder = open_folder_of(&undo->folder, path->path);
	const struct journal_change change = { path->path, folder, harm, 1, NULL };
	const struct file_state *planned = &path->now.actual;
	const char *name = path_name(path->path);
	struct file_state state;
	struct error why;

	if (folder < 0 || (planned->mode && file_state_read(&state, folder, name) < 0))
		return -1;
	errno = ESTALE;
	if (planned->mode && !file_state_is_same(&state, planned))
		return -1;
	if (journal_keep(undo->journal, &change, true, &why) == KEEPING_DONE)
		return folder;
	bool kept = false;
	if (why.code == EACCES &&
	    fchmodat(folder, name, planned->mode | S_IRUSR, AT_SYMLINK_NOFOLLOW) == 0) {
		kept = journal_keep(undo->journal, &change, true, &why) == KEEPING_DONE;
		(void)!fchmodat(folder, name, planned->mode, AT_SYMLINK_NOFOLLOW);
	}
	errno = why.code ? why.code : ENOSPC;
	return kept ? folder : -1;
}

static int look_again(struct undo *undo, struct undo_path *path)
{
	return file_state_read(&path->now.actual, open_folder_of(&undo->folder, path->path),
			       path_name(path->path));
}

static void set_group(const struct undo *undo, int folder, const char *name,
		      const struct file_state *state)
{
	if (state->group != undo->group)
		(void)!fchownat(folder, name, (uid_t)-1, state->group,
				AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

int undo_remove(struct undo *undo, struct undo_path *path)
{
	int folder;

	if (announce(undo, path->path, &(struct path_note){ 0 }, 0) < 0 ||
	    (folder = keep(undo, path, HARM_REMOVAL)) < 0 ||
	    unlinkat(folder, path_name(path->path),
		     S_ISDIR(path->now.actual.mode) ? AT_REMOVEDIR : 0) < 0)
		return -1;
	path->now.actual = (struct file_state){ 0 };
	path->holds = NULL;
	return 0;
}

int undo_set_folder_mode(struct undo *undo, struct undo_path *path, uint32_t mode)
{
	int folder;

	if (announce(undo, path->path, &(struct path_note){ .state.mode = mode }, 0) < 0 ||
	    (folder = keep(undo, path, HARM_NONE)) < 0 ||
	    fchmodat(folder, path_name(path->path), mode & 07777, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	path->now.actual.mode = mode;
	return 0;
}

/* What takes another's place is made beside it, so that the path is never empty or half written. */
static const char *name_to_make(const struct undo_path *path)
{
	return path->now.actual.mode ? UNDO_DRAFT : path_name(path->path);
}

static int put_in_place(struct undo_path *path, int folder, int rc)
{
	if (rc == 0 && path->now.actual.mode)
		rc = renameat(folder, UNDO_DRAFT, folder, path_name(path->path));
	const int code = errno;
	if (rc < 0)
		unlinkat(folder, name_to_make(path), 0);
	else
		path->holds = NULL;
	errno = code;
	return rc;
}

/* A folder below one with the set-group-ID bit gets it too, until its mode is set. */
static int make_folder(struct undo *undo, struct undo_path *path)
{
	const struct file_state *old = &path->old->state;
	struct file_state parent;
	int folder = open_folder_of(&undo->folder, path->path);

	if (folder < 0 || file_state_read(&parent, folder, "") < 0)
		return -1;
	const uint32_t mode = (old->mode & ~06000U) | 0700 | (parent.mode & S_ISGID);
	if (announce(undo, path->path, &(struct path_note){ .state.mode = mode }, 0) < 0 ||
	    keep(undo, path, HARM_NONE) < 0 || mkdirat(folder, path_name(path->path), mode) < 0)
		return -1;
	set_group(undo, folder, path_name(path->path), old);
	return look_again(undo, path);
}

int undo_make(struct undo *undo, struct undo_path *path)
{
	const struct file_state *old = &path->old->state;
	int folder;

	if (S_ISDIR(old->mode))
		return make_folder(undo, path);
	if (announce(undo, path->path, path->old, 0) < 0 ||
	    (folder = keep(undo, path, HARM_REMOVAL)) < 0 ||
	    (S_ISLNK(old->mode)
		     ? symlinkat(path->old->text, folder, name_to_make(path))
		     : mknodat(folder, name_to_make(path),
			       S_ISFIFO(old->mode) || S_ISSOCK(old->mode) ? old->mode : ~0U, 0)) <
		    0)
		return -1;
	return put_in_place(path, folder, 0);
}

/* If this is killed, the log's time tells that a half-written file is its work. */
static int copy_bytes(const struct undo *undo, int from, int to, uint64_t size)
{
	off_t at = 0;

	if (size >= CLONE_MIN_BYTES && ioctl(to, FICLONE, from) == 0)
		return ftruncate(to, (off_t)size);
	while ((uint64_t)at < size) {
		const uint64_t left = size - (uint64_t)at;

		if (at)
			futimens(undo->log.fd, NULL);
		errno = ENODATA;
		if (sendfile(to, from, &at, left < COPY_PART_BYTES ? left : COPY_PART_BYTES) <= 0)
			return -1;
	}
	return 0;
}

static struct timespec to_timespec(int64_t time_ns)
{
	const int64_t rest = time_ns % 1000000000;

	return (struct timespec){ time_ns / 1000000000 - (rest < 0),
				  rest + (rest < 0) * 1000000000 };
}

static int open_source(struct undo *undo, const struct undo_file *file)
{
	const int fd = file->source >= 0 ? fcntl(file->source, F_DUPFD_CLOEXEC, 0)
		       : file->placed    ? content_open_file(file->placed->path, O_RDONLY)
					 : content_open_old(&undo->selection, file->old);

	errno = ENODATA;
	return fd;
}

/* The mode comes last, so a file that has none is known to be half written. */
static int write_file(const struct undo *undo, struct undo_path *path, int folder, int from)
{
	const struct file_state *old = &path->file->old->state;
	const struct timespec times[2] = { { .tv_nsec = UTIME_OMIT },
					   to_timespec(path->file->time_ns) };
	const int to =
		openat(folder, name_to_make(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);

	if (to < 0)
		return -1;
	set_group(undo, to, "", old);
	const bool written = copy_bytes(undo, from, to, old->size) == 0 &&
			     futimens(to, times) == 0 && fchmod(to, old->mode & 07777) == 0;
	fd_close(to);
	return put_in_place(path, folder, written ? 0 : -1);
}

int undo_copy(struct undo *undo, struct undo_path *path)
{
	int from = open_source(undo, path->file), folder, rc = -1;

	if (from >= 0 && announce(undo, path->path, path->old, path->file->time_ns) == 0 &&
	    (folder = keep(undo, path, HARM_REMOVAL)) >= 0)
		rc = write_file(undo, path, folder, from);
	fd_close(from);
	return rc;
}

/* One thread's part of a batch. */
struct share {
	const struct undo *undo;
	struct undo_path **paths;
	size_t count;
	struct buf records; /* how it left each file */
	pthread_t thread;
	bool started;
};

static void *write_share(void *arg)
{
	struct share *share = arg;
	struct open_folder folder = { 0 };

	for (size_t i = 0; i < share->count; i++) {
		struct undo_path *path = share->paths[i];
		const int from = content_open_kept(share->undo->selection.run, path->old);
		struct path_note left = { 0 };

		if (from >= 0 && open_folder_of(&folder, path->path) >= 0 &&
		    write_file(share->undo, path, folder.fd, from) == 0)
			path->outcome = OUTCOME_RESTORED;
		/* Whatever was in the way is someone else's. */
		if (path->outcome != OUTCOME_RESTORED ||
		    file_state_read(&left.state, folder.fd, path_name(path->path)) == 0)
			add_record(&share->records, "after", 0, path->path, &left);
		fd_close(from);
	}
	open_folder_release(&folder);
	return NULL;
}

/* There is nothing to keep, so the notes bypass journal_keep() and share their writes. */
void undo_copy_batch(struct undo *undo, struct undo_path **paths, size_t count)
{
	struct share shares[BATCH_THREADS];
	struct buf records = BUF_INIT;

	for (size_t i = 0; i < count; i++)
		add_record(&records, "restores", paths[i]->file->time_ns, paths[i]->path,
			   paths[i]->old);
	for (size_t i = 0; i < count; i++)
		add_record(&records, "before", 1, paths[i]->path, &(struct path_note){ 0 });
	if (write_records(undo, &records) < 0)
		return;
	for (size_t i = 0; i < BATCH_THREADS; i++) {
		const size_t start = count * i / BATCH_THREADS,
			     end = count * (i + 1) / BATCH_THREADS;

		shares[i] = (struct share){ undo, paths + start, .count = end - start };
		shares[i].started =
			count >= THREADED_MIN_FILES &&
			pthread_create(&shares[i].thread, NULL, write_share, &shares[i]) == 0;
	}
	for (size_t i = 0; i < BATCH_THREADS; i++) {
		if (shares[i].started)
			pthread_join(shares[i].thread, NULL);
		else
			write_share(&shares[i]);
		write_records(undo, &shares[i].records);
	}
}

int undo_link(struct undo *undo, struct undo_path *path)
{
	const char *placed = path->file->placed->path;
	struct open_folder source = { 0 };
	struct file_state state;
	int from = open_folder_of(&source, placed), folder, rc = -1;

	if (from >= 0 && file_state_read(&state, from, path_name(placed)) == 0 &&
	    announce(undo, path->path, path->old, state.modified_ns) == 0 &&
	    (folder = keep(undo, path, HARM_REMOVAL)) >= 0 &&
	    linkat(from, path_name(placed), folder, name_to_make(path), 0) == 0)
		rc = put_in_place(path, folder, 0);
	open_folder_release(&source);
	return rc;
}

static bool is_same_file(const struct undo_path *other, const struct undo_path *holder)
{
	return other->holds == holder->holds && other->now.actual.inode == holder->now.actual.inode;
}

/* All of a file's names change with it. */
static int keep_names(struct undo *undo, struct undo_path *path, struct undo_path *holder,
		      bool rewrites, int64_t time_ns)
{
	const struct undo_file *file = holder->holds;
	struct undo_path *other;

	for (other = file->holders; other; other = other->next_holder)
		if (is_same_file(other, holder) &&
		    announce(undo, other->path, file->old, time_ns) < 0)
			return -1;
	if (path != holder && (announce(undo, holder->path, &(struct path_note){ 0 }, 0) < 0 ||
			       announce(undo, path->path, file->old, time_ns) < 0 ||
			       keep(undo, path, HARM_REMOVAL) < 0))
		return -1;
	for (other = file->holders; other; other = other->next_holder)
		if (is_same_file(other, holder) &&
		    keep(undo, other, rewrites ? HARM_OVERWRITE : HARM_NONE) < 0)
			return -1;
	return 0;
}

static int move_back(struct undo *undo, struct undo_path *path, struct undo_path *holder)
{
	struct open_folder source = { 0 };
	const int from = open_folder_of(&source, holder->path);
	const int to = open_folder_of(&undo->folder, path->path);
	struct file_state there;
	int rc = -1;

	/* Not each file system has RENAME_NOREPLACE. */
	if (from >= 0 && to >= 0 && file_state_read(&there, to, path_name(path->path)) == 0) {
		errno = ESTALE;
		if (there.mode == path->now.actual.mode)
			rc = renameat(from, path_name(holder->path), to, path_name(path->path));
	}
	open_folder_release(&source);
	if (rc == 0)
		path->holds = holder->holds = NULL;
	return rc;
}

/* A file that was only added to has no kept content, and is cut back. */
static int rewrite(struct undo *undo, const struct undo_path *path, int from)
{
	const uint64_t size = path->file->old->state.size;
	int to = content_open_file(path->path, O_WRONLY);
	int rc = to < 0 || (from >= 0 && copy_bytes(undo, from, to, size) < 0)
			 ? -1
			 : ftruncate(to, (off_t)size);

	fd_close(to);
	return rc;
}

int undo_mend(struct undo *undo, struct undo_path *path, struct undo_path *holder, bool rewrites)
{
	const struct undo_file *file = holder->holds;
	const struct file_state *old = &file->old->state;
	const bool is_new = rewrites || (path != holder && old->links == 1);
	const int64_t time_ns = is_new ? file->time_ns : holder->now.actual.modified_ns;
	const struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, to_timespec(time_ns) };
	const char *name = path_name(path->path);
	int from = -1, folder, rc = -1;

	if (rewrites && file->old->content && (from = open_source(undo, file)) < 0)
		return -1;
	if (keep_names(undo, path, holder, rewrites, time_ns) == 0 &&
	    (path == holder || move_back(undo, path, holder) == 0) &&
	    (!rewrites || rewrite(undo, path, from) == 0) &&
	    (folder = open_folder_of(&undo->folder, path->path)) >= 0 &&
	    (holder->now.actual.mode == old->mode ||
	     fchmodat(folder, name, old->mode & 07777, AT_SYMLINK_NOFOLLOW) == 0))
		rc = is_new ? utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW) : 0;
	const int code = errno;
	for (struct undo_path *other = file->holders; other; other = other->next_holder)
		if (other == holder || other->holds == file)
			look_again(undo, other);
	look_again(undo, path);
	fd_close(from);
	errno = code;
	return rc;
}
