#include "store/db/sqlite_file.h"

#include "policy/base/buf.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"

#include "policy/base/clock.h"
#include "store/db/db.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

char *sqlite_file_real_path(const char *path)
{
	char *real = realpath(path, NULL);

	return real ? real : mem_strdup(path);
}

int sqlite_file_make_folder(const char *path, struct error *err)
{
	char *copy = mem_strdup(path);
	int rc = path_make_folders(dirname(copy), err);

	free(copy);
	return rc;
}

int sqlite_file_open_beside(const char *path, const char *database, struct error *err)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct stat owner;

	/* As SQLite does for its own files: root must not lock the store's owner out. */
	if (fd >= 0 && (geteuid() != 0 || stat(database, &owner) < 0 ||
			fchown(fd, owner.st_uid, owner.st_gid) == 0))
		return fd;
	error_errno(err, "cannot open %s", path);
	if (fd >= 0)
		close(fd);
	return -1;
}

/*
 * SQLite would make the file readable by all, and its log takes the file's mode. mknod() opens no
 * descriptor: closing one would drop the locks that this process's connections hold.
 */
int sqlite_file_create(const char *path, struct error *err)
{
	if (sqlite_file_make_folder(path, err) < 0)
		return -1;
	if (mknod(path, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
		return error_errno(err, "cannot create it");
	return 0;
}

int sqlite_file_check(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return error_errno(err, "cannot open it");
	return S_ISREG(status.st_mode) ? 0 : error_set(err, "it is not a regular file");
}

int64_t sqlite_file_immutable_since(const char *path)
{
	char *real = realpath(path, NULL), *log = mem_printf("%s-wal", real ? real : path);
	struct stat status;
	bool immutable = real && access(log, F_OK) < 0 && stat(real, &status) == 0 &&
			 faccessat(AT_FDCWD, dirname(real), W_OK, AT_EACCESS) < 0;

	free(real);
	free(log);
	return immutable ? status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec : 0;
}

char *sqlite_file_uri(const char *path, bool immutable)
{
	struct buf uri = BUF_INIT;

	/* With "./" before it, no name reads as ":memory:". */
	buf_add_text(&uri, *path == '/' ? "file://" : "file:./");
	for (; *path; path++)
		if (strchr("%?#", *path))
			buf_printf(&uri, "%%%02x", *path);
		else
			buf_add_char(&uri, *path);
	buf_add_text(&uri, immutable ? "?immutable=1" : "");
	return buf_take(&uri);
}

/* A waiting writer locks the first byte, so the current one cannot take the lock twice in a row. */
enum { WAITER_BYTE, WRITER_BYTE };
enum { RETRY_US = 500 };

int write_lock_open(const char *path, struct error *err)
{
	char *real = sqlite_file_real_path(path), *lock_path = mem_printf("%s-lock", real);
	int fd = sqlite_file_open_beside(lock_path, path, err);

	free(lock_path);
	free(real);
	return fd;
}

static int set_lock(int fd, off_t byte, short type)
{
	return fcntl(fd, F_OFD_SETLK,
		     &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

static int wait_for(int fd, off_t byte, int64_t deadline_ms, struct error *err)
{
	while (set_lock(fd, byte, F_WRLCK) < 0) {
		if (errno != EAGAIN && errno != EACCES)
			return error_errno(err, "cannot take the writers' lock");
		if (clock_steady_ms() > deadline_ms)
			return error_set(err, "another process has held the writers' lock for %d s",
					 DB_WAIT_MS / 1000);
		usleep(RETRY_US);
	}
	return 0;
}

int write_lock_acquire(int fd, struct error *err)
{
	int64_t deadline_ms = clock_steady_ms() + DB_WAIT_MS;
	int rc;

	if (fd < 0)
		return 0;
	if (wait_for(fd, WAITER_BYTE, deadline_ms, err) < 0)
		return -1;
	rc = wait_for(fd, WRITER_BYTE, deadline_ms, err);
	set_lock(fd, WAITER_BYTE, F_UNLCK);
	return rc;
}

void write_lock_release(int fd)
{
	if (fd >= 0)
		set_lock(fd, WRITER_BYTE, F_UNLCK);
}
