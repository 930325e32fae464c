#include "sandbox/cli/undo/content.h"

#include "sandbox/cli/undo/present.h"

static int open_at(int folder, const char *name, int access_mode)
{
	const int flags = access_mode | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	int fd = openat(folder, name, flags);
	struct stat status;

	if (fd < 0 && errno == EACCES && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    fchmodat(folder, name, status.st_mode | 0600, AT_SYMLINK_NOFOLLOW) == 0) {
		fd = openat(folder, name, flags);
		(void)!fchmodat(folder, name, status.st_mode, AT_SYMLINK_NOFOLLOW);
	}
	return fd;
}

int content_open_file(const char *path, int access_mode)
{
	struct open_folder folder = { 0 };
	const int parent = open_folder_of(&folder, path);
	const int fd = parent < 0 ? -1 : open_at(parent, path_name(path), access_mode);

	open_folder_release(&folder);
	return fd;
}

int content_open_kept(const struct past_run *run, const struct path_note *note)
{
	const struct path_note *kept = note->content;
	char path[PATH_MAX];
	struct stat status;

	errno = ENODATA;
	if (!kept || kept->kind != NOTE_KEPT || (kept->foreign && kept->foreign > note))
		return -1;
	snprintf(path, sizeof(path), "%s/%" PRId64, run->path, kept->number);
	const int fd = open_at(AT_FDCWD, path, O_RDONLY);
	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		       (uint64_t)status.st_size >= note->state.size))
		return fd;
	close(fd);
	errno = ENODATA;
	return -1;
}

static int open_if_there(const struct selection *selection, const char *path,
			 const struct file_state *left)
{
	struct open_folder folder = { 0 };
	struct present present;

	present_init(&present, selection, &folder, path);
	present.traced.mode = S_ISREG(present.traced.mode) ? left->mode : 0;
	const int fd = present_is(&present, selection, &(struct path_note){ .state = *left })
			       ? open_at(folder.fd, path_name(path), O_RDONLY)
			       : -1;
	present_release(&present);
	open_folder_release(&folder);
	return fd;
}

static const struct strlist *find_names(const struct selection *selection,
					const struct file_state *state)
{
	static const struct strlist none;
	char key[FILE_KEY_SIZE];
	const struct strlist *names = map_get(&selection->names, file_key(key, state));

	return names ? names : &none;
}

int content_open_left(const struct selection *selection, const struct file_state *left)
{
	const struct strlist *names = find_names(selection, left);
	int fd = left->size ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (size_t i = 0; fd < 0 && i < names->count; i++)
		fd = open_if_there(selection, names->items[i], left);
	for (size_t i = 0; fd < 0 && i < names->count; i++)
		fd = present_open_kept_later(selection, names->items[i], left);
	return fd;
}

/* Where the run did not note how it left the file, what is there is its work unless it is newer. */
static int open_unsettled(const struct selection *selection, const struct path_change *change,
			  const struct path_note *old)
{
	struct open_folder folder = { 0 };
	struct present present;
	int fd = -1;

	present_init(&present, selection, &folder, change->path);
	if (S_ISREG(present.traced.mode) && present.traced.inode == old->state.inode &&
	    present.actual.size >= old->state.size && present_is_left(&present, selection, change))
		fd = open_at(folder.fd, path_name(change->path), O_RDONLY);
	present_release(&present);
	open_folder_release(&folder);
	return fd;
}

int content_open_old(const struct selection *selection, const struct path_note *old)
{
	const struct strlist *names = find_names(selection, &old->state);
	int fd = old->state.size ? content_open_kept(selection->run, old) : -1;

	if (fd < 0)
		fd = content_open_left(selection, &old->state);
	for (size_t i = 0; fd < 0 && !old->content && i < names->count; i++) {
		const struct path_change *change =
			run_changes_find(&selection->changes, names->items[i]);

		if (!change->new)
			fd = open_unsettled(selection, change, old);
		else if (change->left.inode == old->state.inode &&
			 change->left.size >= old->state.size && !change->interrupted)
			fd = content_open_left(selection, &change->left);
	}
	return fd;
}

bool content_is_same(int fd, int other, uint64_t size)
{
	char bytes[2][16384];

	for (uint64_t at = 0; at < size && fd >= 0 && other >= 0;) {
		const size_t len = size - at < sizeof(bytes[0]) ? size - at : sizeof(bytes[0]);

		if (pread(fd, bytes[0], len, (off_t)at) != (ssize_t)len ||
		    pread(other, bytes[1], len, (off_t)at) != (ssize_t)len ||
		    memcmp(bytes[0], bytes[1], len) != 0)
			return false;
		at += len;
	}
	return fd >= 0 && other >= 0;
}

static bool is_in_state(int fd, const struct file_state *state)
{
	struct file_state now;

	return fd >= 0 && file_state_read(&now, fd, "") == 0 && file_state_is_same(&now, state);
}

int content_digest(const char *path, const struct file_state *state, char digest[HASH_HEX_SIZE])
{
	const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct buf bytes = BUF_INIT;
	const bool whole = is_in_state(fd, state) &&
			   buf_read_fd(&bytes, fd, path, state->size + 1, ERROR_IGNORED) == 0 &&
			   is_in_state(fd, state);

	hash_bytes(buf_text(&bytes), bytes.len, digest);
	buf_release(&bytes);
	fd_close(fd);
	return whole ? 0 : -1;
}
