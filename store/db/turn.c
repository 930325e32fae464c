#include "store/db/turn.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "store/db/db.h"
#include "store/db/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Whoever waits for the room holds the door, so a writer that has just left cannot push back in. */
enum { DOOR, ROOM };
enum { RETRY_US = 500 };

int turn_open(const char *path, struct error *err)
{
	char *real = file_real_path(path), *lock_path = mem_printf("%s-lock", real);
	int fd = file_open_beside(lock_path, path, err);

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

int turn_take(int fd, struct error *err)
{
	int64_t deadline_ms = clock_steady_ms() + DB_WAIT_MS;
	int rc;

	if (wait_for(fd, DOOR, deadline_ms, err) < 0)
		return -1;
	rc = wait_for(fd, ROOM, deadline_ms, err);
	set_lock(fd, DOOR, F_UNLCK);
	return rc;
}

void turn_give(int fd)
{
	set_lock(fd, ROOM, F_UNLCK);
}
