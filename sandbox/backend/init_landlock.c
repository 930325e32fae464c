#include "policy/base/landlock.h"
#include "policy/base/path.h"
#include "sandbox/backend/init.h"

#include <fcntl.h>
#include <unistd.h>

static void allow_paths(const struct landlock *landlock, const struct strlist *paths,
			uint64_t rights)
{
	for (size_t i = 0; i < paths->count; i++) {
		int fd = path_open(AT_FDCWD, paths->items[i]);

		landlock_allow(landlock, fd, rights);
		if (fd >= 0)
			close(fd);
	}
}

int init_landlock(const struct init_setup *setup, struct error *err)
{
	const struct init_options *options = &setup->options;
	uint64_t files = 0, scopes = options->own_pids ? LANDLOCK_OWN_SIGNALS : 0;
	struct landlock landlock;

	/* Under an older ABI, no file could be renamed into another folder. */
	if (!options->escalated && options->landlock_abi >= LANDLOCK_ABI_REFER) {
		files = LANDLOCK_WRITE | LANDLOCK_CONNECT_UNIX;
		scopes |= LANDLOCK_OWN_ABSTRACT_SOCKETS;
	}
	if (landlock_init(&landlock, options->landlock_abi, files, scopes, err) < 0)
		return -1;
	allow_paths(&landlock, &setup->lists[SETUP_WRITABLE], LANDLOCK_WRITE);
	allow_paths(&landlock, &setup->lists[SETUP_SOCKETS], LANDLOCK_CONNECT_UNIX);
	/* So that "> /dev/stdout" works when that is a file outside. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			landlock_allow(&landlock, fd,
				       LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_TRUNCATE);
	return landlock_enforce(&landlock, err);
}
