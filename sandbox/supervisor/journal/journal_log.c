#include "sandbox/supervisor/journal/journal_log.h"

#include <linux/fs.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

int journal_log_init(struct journal_log *log, const char *id, struct error *err)
{
	const int flags = O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC;
	char *runs = path_state("runs");

	*log = (struct journal_log){ mem_printf("%s/%013" PRId64 "-%s", runs, clock_wall_ms(), id),
				     .folder = -1, .room = INT64_MAX };
	char *path = mem_printf("%s.log", log->path);
	log->fd = open(path, flags, 0600);
	if (log->fd < 0 && errno == ENOENT && path_make_folders(runs, ERROR_IGNORED) == 0)
		log->fd = open(path, flags, 0600);
	int rc = log->fd < 0 || flock(log->fd, LOCK_EX) < 0
			 ? -1
			 : journal_log_add(log, NULL, NULL, "approvd-journal %d", JOURNAL_VERSION);
	if (rc < 0) {
		log->error = errno;
		(void)error_errno(err, "cannot write %s", path);
		fd_close(log->fd);
		log->fd = -1;
		unlink(path);
	}
	free(path);
	free(runs);
	return rc;
}

void journal_log_release(struct journal_log *log)
{
	fd_close(log->fd);
	fd_close(log->folder);
	free(log->path);
}

int journal_log_add(struct journal_log *log, const char *first, const char *second,
		    const char *format, ...)
{
	char head[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(head, sizeof(head), format, arguments);
	va_end(arguments);
	struct iovec parts[] = { { head, 0 },
				 { first ? (char *)first : "", 0 },
				 { second ? (char *)second : "", 0 },
				 { "\n", 1 } };
	size_t len = 1;
	for (size_t i = 0; i < 3; i++)
		len += parts[i].iov_len = strlen(parts[i].iov_base) + 1;
	errno = EDQUOT;
	log->room -= (int64_t)len;
	ssize_t written = log->room < 0 ? -1 : writev(log->fd, parts, COUNT_OF(parts));
	if (written == (ssize_t)len)
		return 0;
	int code = log->fd < 0 ? log->error : written < 0 ? errno : ENOSPC;
	if (written > 0)
		(void)!ftruncate(log->fd, lseek(log->fd, 0, SEEK_END) - written);
	log->error = log->error ? log->error : code;
	errno = code;
	return -1;
}

int journal_log_add_state(struct journal_log *log, const char *kind, size_t step,
			  const struct file_state *state, const char *path, int folder,
			  const char *name)
{
	char target[PATH_MAX];
	ssize_t len = S_ISLNK(state->mode) ? readlinkat(folder, name, target, PATH_MAX - 1) : 0;

	target[len > 0 ? len : 0] = '\0';
	return journal_log_add(log, path, target,
			       "%s %zu %o %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64
			       " %" PRId64,
			       kind, step, state->mode, state->group, state->links, state->device,
			       state->inode, state->size, state->modified_ns, state->changed_ns);
}

int journal_log_folder(struct journal_log *log)
{
	errno = log->error;
	if (log->folder < 0 && log->fd >= 0 && mkdir(log->path, 0700) == 0)
		log->folder = open(log->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return log->folder;
}

static bool is_that_file(int folder, const char *name, const struct file_state *state)
{
	struct file_state found;
	bool same = file_state_read(&found, folder, name) == 0 && found.inode == state->inode &&
		    found.device == state->device;

	errno = same ? errno : ESTALE;
	return same;
}

/* A link cannot leave a mount, so it takes the host's path, which a race could lead elsewhere. */
int journal_link_file(int kept, size_t number, const char *host_path,
		      const struct file_state *state)
{
	char name[32];

	snprintf(name, sizeof(name), "%zu", number);
	if (linkat(AT_FDCWD, host_path, kept, name, 0) < 0)
		return -1;
	if (is_that_file(kept, name, state))
		return 0;
	unlinkat(kept, name, 0);
	return -1;
}

static int copy_bytes(int from, int to, uint64_t size)
{
	struct statvfs disk;
	ssize_t sent = 1;

	if (size >= JOURNAL_LARGE_COPY_BYTES && ioctl(to, FICLONE, from) == 0)
		return 0;
	if (size >= JOURNAL_LARGE_COPY_BYTES && fstatvfs(to, &disk) == 0 &&
	    disk.f_bavail * disk.f_frsize < size + JOURNAL_DISK_RESERVE_BYTES) {
		errno = ENOSPC;
		return -1;
	}
	while (size > 0 && (sent = sendfile(to, from, NULL, size)) > 0)
		size -= (uint64_t)sent;
	return sent < 0 ? -1 : 0;
}

int journal_copy_file(int kept, size_t number, int folder, const char *name,
		      const struct file_state *state)
{
	char draft[32], final[32];
	int from = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int to = -1, rc = -1;

	snprintf(final, sizeof(final), "%zu", number);
	snprintf(draft, sizeof(draft), "%zu.new", number);
	if (from >= 0 && is_that_file(from, "", state))
		to = openat(kept, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (to >= 0 && copy_bytes(from, to, state->size) == 0)
		rc = renameat(kept, draft, kept, final);
	int code = errno;
	if (to >= 0 && rc < 0)
		unlinkat(kept, draft, 0);
	fd_close(from);
	fd_close(to);
	errno = code;
	return rc;
}
