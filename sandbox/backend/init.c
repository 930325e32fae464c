#include "sandbox/backend/init.h"

#include "policy/base/landlock.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { STDIN_COPY_MAX_BYTES = 64 << 20, FLAG_WAIT_KILLABLE_RECV = 1 << 5 };
enum { LAST_WORDS_FD = INIT_CHANNEL + 1, LAST_WORDS_MAX_BYTES = 64 };
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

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

int init_must(int result, const char *what)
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
	int fd = init_must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
			   "make the control socket");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(name), size = offsetof(struct sockaddr_un, sun_path) + len;

	memcpy(address.sun_path, name, len);
	address.sun_path[0] = '\0';
	init_must(bind(fd, (struct sockaddr *)&address, (socklen_t)size),
		  "name the control socket");
	init_must(listen(fd, SOMAXCONN), "listen on the control socket");
	return fd;
}

static int make_tcp_socket(void)
{
	return init_must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket inside");
}

static int copy_stdin(off_t size)
{
	int fd = init_must((int)syscall(SYS_memfd_create, "stdin", 0), "copy stdin");
	off_t copied = 0;

	errno = EFBIG;
	init_must(size > STDIN_COPY_MAX_BYTES ? -1 : 0,
		  "take more than 64 MiB on stdin from a closed path, except through a pipe");
	while (init_must((int)sendfile(fd, STDIN_FILENO, &copied, (size_t)(size - copied)),
			 "copy stdin"))
		;
	return fd;
}

/* The same file through the read-only mounts, or where they hide it, a copy. */
static int reopen_stdin(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat given, found;

	init_must(fstat(STDIN_FILENO, &given), "examine stdin");
	if (fd < 0 || fstat(fd, &found) < 0 || found.st_ino != given.st_ino ||
	    found.st_dev != given.st_dev)
		fd = copy_stdin(given.st_size);
	lseek(fd, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
	init_must(dup2(fd, STDIN_FILENO), "open stdin again");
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
		init_must(dup2(message.fds[fd], fd), "set up stdio");
	if (setup->session != SESSION_SHARED)
		init_must(setsid(), "start a session");
	if (setup->session != SESSION_TERMINAL)
		return -1;
	init_must(ioctl(message.fds[3], TIOCSCTTY, 0), "take the terminal");
	return message.fds[3];
}

/* The kernel loads no filter without it. */
static void forgo_new_privileges(void)
{
	init_must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

/* With no_new_privs, not even root's id brings a capability back at exec. */
static void drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	init_must((int)syscall(SYS_capset, &header, none), "drop capabilities");
	forgo_new_privileges();
}

static void allow_paths(const struct landlock *landlock, const struct strlist *paths,
			uint64_t rights)
{
	for (size_t i = 0; i < paths->count; i++) {
		int fd = path_open(AT_FDCWD, paths->items[i]);

		landlock_allow(landlock, fd, rights);
		fd_close(fd);
	}
}

/*
 * Landlock, for what mounts leave open: the host's FIFOs and sockets, descriptors reopened through
 * /proc, and signals to the launcher's process group. Needs no_new_privs, and the command's stdio.
 */
static int apply_landlock(const struct init_setup *setup, struct error *err)
{
	uint64_t files = 0, scopes = setup->own_pids ? LANDLOCK_OWN_SIGNALS : 0;
	struct landlock landlock;

	/* Under an older ABI, no file could be renamed into another folder. */
	if (!setup->escalated && setup->landlock_abi >= LANDLOCK_ABI_REFER) {
		files = LANDLOCK_WRITE | LANDLOCK_CONNECT_UNIX;
		scopes |= LANDLOCK_OWN_ABSTRACT_SOCKETS;
	}
	if (landlock_init(&landlock, setup->landlock_abi, files, scopes, err) < 0)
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

/* Needs no_new_privs. Returns the listener, or -1 if none is asked for. */
static int load_filter(struct seccomp_filter *filter, const struct init_setup *setup)
{
	const bool listener = setup->listener;
	struct sock_fprog program = { (unsigned short)(filter->size / sizeof(*filter->program)),
				      filter->program };
	unsigned flags = listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER | FLAG_WAIT_KILLABLE_RECV : 0;
	long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	struct error err;

	/* Before Linux 5.19 a handled signal interrupts a held call. */
	if (result < 0 && errno == EINVAL && listener)
		result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				 SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
	if (result < 0) {
		error_fill(&err, errno, "cannot load the seccomp filter");
		init_fail(&err,
			  err.code == EBUSY || !setup->confined ? FEATURE_LISTENER : FEATURE_COUNT);
	}
	return listener ? (int)result : -1;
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
	init_must(channel_send(INIT_CHANNEL, &message), "reach the launcher");
	for (size_t i = 0; i < message.fd_count; i++)
		close(message.fds[i]);
}

static void reset_signals(uint64_t ignored)
{
	sigset_t none;

	for (int number = 1; number <= SIGRTMAX; number++)
		signal(number, ignored >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void exec_command(const struct init_setup *setup, int terminal)
{
	const char *program = setup->lists[SETUP_PROGRAM].items[0];
	struct error err;

	/* Ctrl-Z does not stop an orphaned process group, which init's own group is. */
	if (setup->session != SESSION_SHARED)
		setpgid(0, 0);
	if (terminal >= 0)
		tcsetpgrp(terminal, getpid());
	if (channel_tell(INIT_CHANNEL, CHANNEL_STARTED, 0, 0) < 0)
		_exit(EXIT_ERROR);
	reset_signals(setup->ignored_signals);
	environ = setup->lists[SETUP_ENV].items;
	execvp(program, setup->lists[SETUP_ARGV].items);
	int code = errno;
	error_fill(&err, 0, "%.400s: %s", program,
		   code == ENOENT && !strchr(program, '/') ? "command not found" : strerror(code));
	error_report(&err);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Returns whether any could be signalled. */
static bool kill_children(void)
{
	int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
	char list[4096], *end = list;
	ssize_t len = fd < 0 ? 0 : read(fd, list, sizeof(list) - 1);
	bool killed = false;
	long pid;

	list[len > 0 ? len : 0] = '\0';
	while ((pid = strtol(end, &end, 10)) > 0 && *end == ' ')
		killed |= kill((pid_t)pid, SIGKILL) == 0;
	fd_close(fd);
	return killed;
}

/* Without a PID namespace, orphans come to this process, one generation at a time. */
static void kill_all(const struct init_setup *setup)
{
	if (setup->own_pids && getpid() == 1) {
		kill(-1, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
	}
	while (!setup->own_pids && kill_children())
		waitpid(-1, NULL, __WALL);
}

static _Noreturn void finish(const struct init_setup *setup, int status)
{
	kill_all(setup);
	channel_tell(INIT_CHANNEL, CHANNEL_STATUS, status, 0);
	_exit(0);
}

static void reap(const struct init_setup *setup, int signals, pid_t command)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
		if (pid == command && !WIFSTOPPED(status))
			finish(setup, status);
		if (pid == command)
			channel_tell(INIT_CHANNEL, CHANNEL_STATUS, status, 0);
	}
}

static void make_socket(const struct channel_message *request)
{
	int fd = socket(request->values[0], request->values[1], request->values[2]);
	struct channel_message answer = {
		.kind = CHANNEL_SOCKET, .values = { errno }, .fds = { fd }, .fd_count = fd >= 0
	};

	channel_send(request->fds[0], &answer);
	fd_close(fd);
}

static void serve(const struct init_setup *setup, pid_t command, const struct channel_message *go)
{
	struct channel_message request = { 0 };
	enum channel_kind kind = channel_receive(INIT_CHANNEL, &request);
	bool group = request.values[1] && setup->session != SESSION_SHARED;

	if (kind == CHANNEL_NONE && go->fd_count) {
		kill_all(setup);
		(void)!write(LAST_WORDS_FD, go->payload, go->payload_len);
	}
	if (kind == CHANNEL_SIGNAL)
		kill(group ? -command : command, request.values[0]);
	else if (kind == CHANNEL_SOCKET && request.fd_count == 1)
		make_socket(&request);
	else
		finish(setup, SIGKILL);
	if (request.fd_count)
		close(request.fds[0]);
}

/* Starts the command and serves the launcher until one of them ends. */
static _Noreturn void run_command(const struct init_setup *setup, int terminal)
{
	struct pollfd sources[] = { { .fd = INIT_CHANNEL, .events = POLLIN },
				    { .events = POLLIN } };
	char last_words[LAST_WORDS_MAX_BYTES];
	struct channel_message go = { .payload = last_words, .payload_len = sizeof(last_words) };
	sigset_t child;
	pid_t command;

	/* bwrap unblocks it. */
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	if (channel_receive(INIT_CHANNEL, &go) != CHANNEL_GO)
		_exit(EXIT_ERROR);
	/* The child shares memory that nothing else uses meanwhile, and saves copying it. */
	command = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (command == 0)
		exec_command(setup, terminal); /* NOLINT(clang-analyzer-unix.Vfork) */
	/* A copy of a pipe here would keep its other end from seeing the command close it. */
	close_range(0, STDERR_FILENO, 0);
	if (go.fd_count)
		dup2(go.fds[0], LAST_WORDS_FD);
	close_range(LAST_WORDS_FD + (go.fd_count > 0), ~0U, 0);
	sources[1].fd = signalfd(-1, &child, SFD_NONBLOCK);
	if (command < 0 || sources[1].fd < 0)
		finish(setup, W_EXITCODE(EXIT_ERROR, 0));
	for (;;) {
		if (poll(sources, COUNT_OF(sources), -1) < 0)
			continue;
		/* The launcher first: its death fails trapped calls, which may end the command. */
		if (sources[0].revents)
			serve(setup, command, &go);
		if (sources[1].revents)
			reap(setup, sources[1].fd, command);
	}
}

/*
 * The order matters. The control socket must be made under Landlock
 * for the command to reach it, and before the filter, which may refuse such sockets.
 */
void init_run(const struct init_setup *setup)
{
	int fds[INIT_PORTS + PLAN_MAX_PORTS], terminal;
	struct seccomp_filter filter;
	struct error err;

	memset(fds, -1, sizeof(fds));
	fds[INIT_ROOT] = init_must(open("/", O_PATH | O_CLOEXEC), "open the root");
	if (setup->confined)
		fds[INIT_MOUNT_NAMESPACE] =
			init_must(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC),
				  "open the mount namespace");
	/* Its memory holds the launcher's secrets, and its channel is trusted. */
	init_must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "become undumpable");
	if (setup->own_network)
		fds[INIT_PROXY] = make_tcp_socket();
	for (size_t i = 0; i < setup->port_count; i++)
		fds[INIT_PORTS + i] = make_tcp_socket();
	if (setup->confined)
		drop_privileges();
	else if (setup->listener)
		forgo_new_privileges();
	init_must(chdir(setup->lists[SETUP_CWD].items[0]), "enter the working folder");
	terminal = take_stdio(setup, &filter);
	if (setup->lists[SETUP_STDIN].count)
		fds[INIT_STDIN] = reopen_stdin(setup->lists[SETUP_STDIN].items[0]);
	if (setup->confined && apply_landlock(setup, &err) < 0)
		init_fail(&err, FEATURE_COUNT);
	if (setup->lists[SETUP_CONTROL].count)
		fds[INIT_CONTROL] = listen_for_control(setup->lists[SETUP_CONTROL].items[0]);
	if (setup->confined || setup->listener)
		fds[INIT_LISTENER] = load_filter(&filter, setup);
	init_must(close_range(INIT_CHANNEL, ~0U, CLOSE_RANGE_CLOEXEC),
		  "keep descriptors from the command");
	report_ready(fds, COUNT_OF(fds));
	run_command(setup, terminal);
}
