#include "store/db/write_lock.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "store/db/db.h"
#include "store/db/sqlite_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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

	if (wait_for(fd, WAITER_BYTE, deadline_ms, err) < 0)
		return -1;
	rc = wait_for(fd, WRITER_BYTE, deadline_ms, err);
	set_lock(fd, WAITER_BYTE, F_UNLCK);
	return rc;
}

void write_lock_release(int fd)
{
	set_lock(fd, WRITER_BYTE, F_UNLCK);
}
