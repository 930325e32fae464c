#include "policy/journal/file_state.h"

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

int file_state_read(struct file_state *state, int folder, const char *name)
{
	struct stat status;

	*state = (struct file_state){ 0 };
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	*state = (struct file_state){ status.st_mode,
				      status.st_gid,
				      (uint32_t)status.st_nlink,
				      status.st_dev,
				      status.st_ino,
				      (uint64_t)status.st_size,
				      nanoseconds(status.st_mtim),
				      nanoseconds(status.st_ctim) };
	return 0;
}

int file_state_read_path(struct file_state *state, const char *path)
{
	const int fd = path_open(AT_FDCWD, path);
	const bool is_absent = fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);

	*state = (struct file_state){ 0 };
	const int rc = is_absent ? 0 : fd < 0 ? -1 : file_state_read(state, fd, "");
	fd_close(fd);
	return rc;
}

/* A folder's times follow its entries, which have records of their own. */
bool file_state_is_same(const struct file_state *state, const struct file_state *other)
{
	return state->mode == other->mode && state->inode == other->inode &&
	       (S_ISDIR(state->mode) ||
		(state->size == other->size && state->modified_ns == other->modified_ns));
}
