#include "sandbox/inspector/undo/journal_follower.h"

#include "policy/journal/file_state.h"

#include <sys/statvfs.h>

enum { CHUNK_BYTES = 1 << 20, KEY_BYTES = 64 };

struct followed_path {
	struct file_state found; /* before the run, or as someone else left it */
	struct file_state after;
	bool open; /* the run has been at it since then */
};

struct followed_file {
	uint64_t size;
	uint64_t kept;      /* the number of its last kept file */
	int64_t changed_ns; /* when it was found, if it is not the run's; otherwise 0 */
};

struct journal_follower {
	pthread_mutex_t lock;
	int log;
	off_t offset;
	struct buf unread; /* the start of a record */
	uint64_t max_bytes, bytes;
	struct map paths;
	struct map files;    /* by device and inode */
	struct map versions; /* of the files that were found, by size and time */
};

struct journal_follower *journal_follower_new(const char *log_path)
{
	int log = open(log_path, O_RDONLY | O_CLOEXEC);

	if (log < 0)
		return NULL;
	struct journal_follower *follower = mem_alloc(sizeof(*follower));
	follower->log = log;
	pthread_mutex_init(&follower->lock, NULL);
	return follower;
}

static const char *make_key(char key[KEY_BYTES], uint64_t one, uint64_t other)
{
	snprintf(key, KEY_BYTES, "%" PRIx64 " %" PRIx64, one, other);
	return key;
}

static uint64_t take_number(char **head, int base)
{
	return strtoull(*head, head, base);
}

/* After the kind. */
static struct file_state take_state(char *head)
{
	struct file_state state = { 0 };

	take_number(&head, 10);
	state.mode = (uint32_t)take_number(&head, 8);
	state.group = (uint32_t)take_number(&head, 10);
	state.links = (uint32_t)take_number(&head, 10);
	state.device = take_number(&head, 10);
	state.inode = take_number(&head, 10);
	state.size = take_number(&head, 10);
	state.modified_ns = (int64_t)take_number(&head, 10);
	state.changed_ns = (int64_t)take_number(&head, 10);
	return state;
}

static struct followed_file *add_file(struct journal_follower *follower, uint64_t device,
				      uint64_t inode)
{
	char key[KEY_BYTES];

	return map_get_or_add(&follower->files, make_key(key, device, inode),
			      sizeof(struct followed_file));
}

static void read_before(struct journal_follower *follower, const char *path,
			struct file_state state)
{
	struct followed_path *noted = map_get_or_add(&follower->paths, path, sizeof(*noted));
	/* A path that is new here has an empty `after`. */
	const bool is_found = !noted->open && !file_state_is_same(&state, &noted->after);
	char key[KEY_BYTES];

	noted->open = true;
	if (is_found)
		noted->found = state;
	if (!state.mode || S_ISDIR(state.mode))
		return;
	struct followed_file *file = add_file(follower, state.device, state.inode);
	file->size = state.size;
	if (is_found)
		file->changed_ns = state.changed_ns;
	if (is_found && S_ISREG(state.mode) && state.size)
		map_put(&follower->versions, make_key(key, state.size, (uint64_t)state.modified_ns),
			follower);
}

static void read_kept(struct journal_follower *follower, char *head)
{
	const uint64_t device = take_number(&head, 10), inode = take_number(&head, 10);
	const uint64_t number = take_number(&head, 10);
	struct followed_file *file = add_file(follower, device, inode);

	follower->bytes += file->kept == number ? 0 : file->size;
	file->kept = number;
}

static void read_record(struct journal_follower *follower, char *head, const char *path)
{
	const char *kind = strsep(&head, " ");
	struct followed_path *noted;

	if (!head)
		return;
	if (text_is(kind, "before")) {
		read_before(follower, path, take_state(head));
	} else if (text_is(kind, "after") && (noted = map_get(&follower->paths, path))) {
		noted->after = take_state(head);
		noted->open = false;
	} else if (text_is(kind, "kept")) {
		read_kept(follower, head);
	} else if (text_is(kind, "run")) {
		take_number(&head, 10);
		follower->max_bytes = take_number(&head, 10);
	}
}

/* Returns how many of the bytes were whole records. */
static size_t read_records(struct journal_follower *follower, char *bytes, size_t len)
{
	char *start = bytes, *end = bytes + len;

	for (;;) {
		char *texts[3], *at = start;

		for (size_t i = 0; i < COUNT_OF(texts); i++) {
			texts[i] = at;
			at += strnlen(at, (size_t)(end - at));
			if (end - at++ < 2)
				return (size_t)(start - bytes);
		}
		read_record(follower, texts[0], texts[1]);
		start = at + 1;
	}
}

void journal_follower_update(struct journal_follower *follower)
{
	struct buf *unread = &follower->unread;
	char *chunk = mem_alloc(CHUNK_BYTES);
	ssize_t len;

	pthread_mutex_lock(&follower->lock);
	while ((len = pread(follower->log, chunk, CHUNK_BYTES, follower->offset)) > 0) {
		follower->offset += len;
		buf_add(unread, chunk, (size_t)len);
		size_t done = read_records(follower, unread->data, unread->len);
		memmove(unread->data, unread->data + done, unread->len - done);
		buf_set_len(unread, unread->len - done);
	}
	/* The keeper takes back a record that it could not write whole. */
	follower->offset -= (off_t)unread->len;
	buf_release(unread);
	pthread_mutex_unlock(&follower->lock);
	free(chunk);
}

static int64_t nanoseconds(int64_t seconds, int64_t rest)
{
	return (int64_t)((uint64_t)seconds * 1000000000 + (uint64_t)rest);
}

/* An inode's number is used again once its file has gone. */
static bool is_born_after(const char *path, int64_t time_ns)
{
	struct statx status;

	return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) == 0 &&
	       status.stx_mask & STATX_BTIME &&
	       nanoseconds(status.stx_btime.tv_sec, status.stx_btime.tv_nsec) > time_ns;
}

/* A move from one mount to another makes a new inode, but keeps the size and the time. */
static enum provenance trace(const struct journal_follower *follower, const char *path,
			     const struct file_state *state)
{
	const struct followed_path *noted = map_get(&follower->paths, path);
	char key[KEY_BYTES];

	if (!noted || (!noted->open && !file_state_is_same(state, &noted->after)) ||
	    (noted->found.mode && noted->found.inode == state->inode))
		return PROVENANCE_FOUND;
	const struct followed_file *file =
		map_get(&follower->files, make_key(key, state->device, state->inode));
	if (file && file->changed_ns && !is_born_after(path, file->changed_ns))
		return PROVENANCE_MOVED;
	if (S_ISREG(state->mode) &&
	    map_get(&follower->versions, make_key(key, state->size, (uint64_t)state->modified_ns)))
		return PROVENANCE_MOVED;
	return noted->found.mode ? PROVENANCE_REPLACED : PROVENANCE_MADE;
}

enum provenance journal_follower_trace(struct journal_follower *follower, const char *path,
				       const struct stat *status)
{
	const struct file_state state = {
		.mode = status->st_mode,
		.device = status->st_dev,
		.inode = status->st_ino,
		.size = (uint64_t)status->st_size,
		.modified_ns = nanoseconds(status->st_mtim.tv_sec, status->st_mtim.tv_nsec),
	};

	pthread_mutex_lock(&follower->lock);
	enum provenance provenance = trace(follower, path, &state);
	pthread_mutex_unlock(&follower->lock);
	return provenance;
}

bool journal_follower_has(struct journal_follower *follower, const char *path)
{
	pthread_mutex_lock(&follower->lock);
	bool has = map_get(&follower->paths, path);
	pthread_mutex_unlock(&follower->lock);
	return has;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

struct journal_room journal_follower_room(struct journal_follower *follower)
{
	struct journal_room room = { 0 };
	struct statvfs disk;
	struct stat status;

	pthread_mutex_lock(&follower->lock);
	room.bytes = less(follower->max_bytes, follower->bytes);
	pthread_mutex_unlock(&follower->lock);
	if (fstatvfs(follower->log, &disk) == 0)
		room.disk_bytes = less(disk.f_bavail * disk.f_frsize, JOURNAL_DISK_RESERVE_BYTES);
	if (fstat(follower->log, &status) == 0)
		room.device = status.st_dev;
	return room;
}
