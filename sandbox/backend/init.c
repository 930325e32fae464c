#include "sandbox/backend/init.h"

#include "policy/base/landlock.h"
#include "policy/base/path.h"
#include "sandbox/backend/seccomp_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { STDIN_COPY_MAX_BYTES = 64 << 20 };

void init_keep_only(int channel)
{
	/* 0 to 2 stay taken, by copies of the channel, until the command's stdio arrives. */
	for (int fd = 0; fd <= INIT_CHANNEL; fd++)
		if (dup2(channel, fd) < 0)
			_exit(EXIT_ERROR);
	if (fcntl(INIT_CHANNEL, F_SETFD, FD_CLOEXEC) < 0 ||
	    close_range(INIT_CHANNEL + 1, ~0U, 0) < 0)
		_exit(EXIT_ERROR);
}

void init_fail(const struct error *err, enum feature lacking)
{
	channel_send(INIT_CHANNEL, &(struct channel_message){ .kind = CHANNEL_FAILED,
							      .values = { (int)lacking },
							      .payload = (void *)err,
							      .payload_len = sizeof(*err) });
	_exit(EXIT_ERROR);
}

static int must(int result, const char *what)
{
	struct error err;

	if (result < 0) {
		error_fill(&err, errno, "cannot %s", what);
		init_fail(&err, FEATURE_COUNT);
	}
	return result;
}

static int listen_for_control(const char *name)
{
	int fd = must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make the control socket");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(name), size = offsetof(struct sockaddr_un, sun_path) + len;

	memcpy(address.sun_path + 1, name + 1, len - 1);
	must(bind(fd, (struct sockaddr *)&address, (socklen_t)size), "name the control socket");
	must(listen(fd, SOMAXCONN), "listen on the control socket");
	return fd;
}

static int make_tcp_socket(void)
{
	return must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket inside");
}

static int copy_stdin(off_t size)
{
	int fd = must((int)syscall(SYS_memfd_create, "stdin", 0), "copy stdin");
	off_t copied = 0;

	errno = EFBIG;
	must(size > STDIN_COPY_MAX_BYTES ? -1 : 0,
	     "take more than 64 MiB on stdin from a closed path, except through a pipe");
	while (must((int)sendfile(fd, STDIN_FILENO, &copied, (size_t)(size - copied)),
		    "copy stdin"))
		;
	return fd;
}

/* The same file through the read-only mounts, or where they hide it, a copy. */
static int reopen_stdin(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat given, found;

	must(fstat(STDIN_FILENO, &given), "examine stdin");
	if (fd < 0 || fstat(fd, &found) < 0 || found.st_ino != given.st_ino ||
	    found.st_dev != given.st_dev)
		fd = copy_stdin(given.st_size);
	lseek(fd, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
	must(dup2(fd, STDIN_FILENO), "open stdin again");
	return fd;
}

/* Returns the terminal, or -1. */
static int take_stdio(const struct init_setup *setup, struct seccomp_filter *filter)
{
	struct channel_message message = { .payload = filter->program,
					   .payload_len = sizeof(filter->program) };

	if (channel_receive(INIT_CHANNEL, &message) != CHANNEL_FILTER || message.fd_count < 3)
		_exit(EXIT_ERROR);
	filter->size = message.payload_len;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		must(dup2(message.fds[fd], fd), "set up stdio");
	if (setup->options.session != SESSION_SHARED)
		must(setsid(), "start a session");
	if (setup->options.session != SESSION_TERMINAL)
		return -1;
	must(ioctl(message.fds[3], TIOCSCTTY, 0), "take the terminal");
	return message.fds[3];
}

/* With no_new_privs, not even root's id brings a capability back at exec. */
static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	must((int)syscall(SYS_capset, &header, none), "drop capabilities");
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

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

/*
 * Landlock, for what mounts leave open: the host's FIFOs and sockets, descriptors reopened through
 * /proc, and signals to the launcher's process group. Needs no_new_privs, and the command's stdio.
 */
static int apply_landlock(const struct init_setup *setup, struct error *err)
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

static int load_filter(struct seccomp_filter *filter, bool listener)
{
	int result = seccomp_filter_load(filter, listener);
	struct error err;

	if (result < 0) {
		error_fill(&err, errno, "cannot load the seccomp filter");
		init_fail(&err, err.code == EBUSY ? FEATURE_LISTENER : FEATURE_COUNT);
	}
	return listener ? result : -1;
}

static void report_ready(const int *fds, size_t count)
{
	struct channel_message message = { .kind = CHANNEL_READY };

	for (size_t i = 0; i < count; i++) {
		if (fds[i] < 0)
			continue;
		message.fds[message.fd_count++] = fds[i];
		if (i < INIT_PORTS)
			message.values[0] |= 1 << i;
	}
	must(channel_send(INIT_CHANNEL, &message), "reach the launcher");
	for (size_t i = 0; i < message.fd_count; i++)
		close(message.fds[i]);
}

/*
 * The order matters. The control socket must be made under Landlock
 * for the command to reach it, and before the filter, which may refuse such sockets.
 */
void init_run(const struct init_setup *setup)
{
	const struct init_options *options = &setup->options;
	int fds[INIT_PORTS + PLAN_MAX_PORTS], terminal;
	struct seccomp_filter filter;
	struct error err;

	memset(fds, -1, sizeof(fds));
	fds[INIT_ROOT] = must(open("/", O_PATH | O_CLOEXEC), "open the root");
	if (options->confined)
		fds[INIT_MOUNT_NAMESPACE] = must(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC),
						 "open the mount namespace");
	/* Its memory holds the launcher's secrets, and its channel is trusted. */
	must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "become undumpable");
	if (options->own_network)
		fds[INIT_PROXY] = make_tcp_socket();
	for (size_t i = 0; i < options->port_count; i++)
		fds[INIT_PORTS + i] = make_tcp_socket();
	if (options->confined)
		drop_privileges();
	must(chdir(setup->lists[SETUP_CWD].items[0]), "enter the working folder");
	terminal = take_stdio(setup, &filter);
	if (setup->lists[SETUP_STDIN].count)
		fds[INIT_STDIN] = reopen_stdin(setup->lists[SETUP_STDIN].items[0]);
	if (options->confined && apply_landlock(setup, &err) < 0)
		init_fail(&err, FEATURE_COUNT);
	if (setup->lists[SETUP_CONTROL].count)
		fds[INIT_CONTROL] = listen_for_control(setup->lists[SETUP_CONTROL].items[0]);
	if (options->confined)
		fds[INIT_LISTENER] = load_filter(&filter, options->listener);
	must(close_range(INIT_CHANNEL, ~0U, CLOSE_RANGE_CLOEXEC),
	     "keep descriptors from the command");
	report_ready(fds, COUNT_OF(fds));
	init_loop(setup, terminal);
}
