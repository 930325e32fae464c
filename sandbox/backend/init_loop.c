#include "sandbox/backend/init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static void reset_signals(uint64_t ignored)
{
	sigset_t none;

	for (int number = 1; number <= SIGRTMAX; number++)
		sigaction(number,
			  &(struct sigaction){
				  .sa_handler = ignored >> (number - 1) & 1 ? SIG_IGN : SIG_DFL },
			  NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void exec_command(const struct init_setup *setup, int terminal)
{
	const char *program = setup->lists[SETUP_PROGRAM].items[0];
	struct error err;
	int code;

	/* Ctrl-Z does not stop an orphaned process group, which init's own group is. */
	if (setup->options.session != SESSION_SHARED)
		setpgid(0, 0);
	if (terminal >= 0)
		tcsetpgrp(terminal, getpid());
	if (channel_send(INIT_CHANNEL, &(struct channel_message){ .kind = CHANNEL_STARTED }) < 0)
		_exit(EXIT_ERROR);
	reset_signals(setup->options.ignored_signals);
	environ = setup->lists[SETUP_ENV].items;
	execvp(program, setup->lists[SETUP_ARGV].items);
	code = errno;
	error_fill(&err, 0, "%.400s: %s", program,
		   code == ENOENT && !strchr(program, '/') ? "command not found" : strerror(code));
	error_report(&err);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static pid_t start_command(const struct init_setup *setup, int terminal)
{
	/* The child shares memory that nothing else uses meanwhile, and saves copying it. */
	pid_t command = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (command == 0)
		exec_command(setup, terminal); /* NOLINT(clang-analyzer-unix.Vfork) */
	return command;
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
	if (fd >= 0)
		close(fd);
	return killed;
}

/* Without a PID namespace, orphans come to this process, one generation at a time. */
static _Noreturn void finish(const struct init_setup *setup, int status)
{
	if (setup->options.own_pids && getpid() == 1) {
		kill(-1, SIGKILL);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
	}
	while (!setup->options.own_pids && kill_children())
		waitpid(-1, NULL, __WALL);
	channel_send(INIT_CHANNEL,
		     &(struct channel_message){ .kind = CHANNEL_STATUS, .values = { status } });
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
			channel_send(INIT_CHANNEL,
				     &(struct channel_message){ .kind = CHANNEL_STATUS,
								.values = { status } });
	}
}

static void make_socket(const struct channel_message *request)
{
	int fd = socket(request->values[0], request->values[1], request->values[2]);
	struct channel_message answer = {
		.kind = CHANNEL_SOCKET, .values = { errno }, .fds = { fd }, .fd_count = fd >= 0
	};

	channel_send(request->fds[0], &answer);
	if (fd >= 0)
		close(fd);
}

static void serve(const struct init_setup *setup, pid_t command)
{
	struct channel_message request = { 0 };
	enum channel_kind kind = channel_receive(INIT_CHANNEL, &request);
	bool group = request.values[1] && setup->options.session != SESSION_SHARED;

	if (kind == CHANNEL_SIGNAL)
		kill(group ? -command : command, request.values[0]);
	else if (kind == CHANNEL_SOCKET && request.fd_count == 1)
		make_socket(&request);
	else
		finish(setup, SIGKILL);
	if (request.fd_count)
		close(request.fds[0]);
}

void init_loop(const struct init_setup *setup, int terminal)
{
	struct pollfd sources[] = { { .fd = INIT_CHANNEL, .events = POLLIN },
				    { .events = POLLIN } };
	struct channel_message go = { 0 };
	sigset_t child;
	pid_t command;

	/* bwrap unblocks it. */
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	if (channel_receive(INIT_CHANNEL, &go) != CHANNEL_GO)
		_exit(EXIT_ERROR);
	command = start_command(setup, terminal);
	/* A copy of a pipe here would keep its other end from seeing the command close it. */
	close_range(0, STDERR_FILENO, 0);
	close_range(INIT_CHANNEL + 1, ~0U, 0);
	sources[1].fd = signalfd(-1, &child, SFD_NONBLOCK);
	if (command < 0 || sources[1].fd < 0)
		finish(setup, W_EXITCODE(EXIT_ERROR, 0));
	for (;;) {
		if (poll(sources, COUNT_OF(sources), -1) < 0)
			continue;
		if (sources[1].revents)
			reap(setup, sources[1].fd, command);
		if (sources[0].revents)
			serve(setup, command);
	}
}
