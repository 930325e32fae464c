#include "sandbox/cli/run/signals.h"

#include <sys/signalfd.h>

static const int passed_on[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH,
};

uint64_t signals_ignored(void)
{
	uint64_t ignored = 0;
	struct sigaction action;

	for (int signal = 1; signal <= SIGSYS; signal++)
		if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			ignored |= UINT64_C(1) << (signal - 1);
	return ignored;
}

void signals_set_blocked(uint64_t blocked)
{
	sigset_t set;

	sigemptyset(&set);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (blocked >> (number - 1) & 1)
			sigaddset(&set, number);
	sigprocmask(SIG_SETMASK, &set, NULL);
}

int signals_catch(struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	sigaddset(&set, SIGIO); /* see ca_files.h */
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		return error_errno(err, "cannot catch signals");
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGTTIN);
	sigaddset(&set, SIGTTOU);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	return fd;
}

int signals_read(int fd, bool *from_terminal)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	/* A hang-up goes to the session's leader alone, and an alarm to whoever set it. */
	*from_terminal =
		info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP && info.ssi_signo != SIGALRM;
	return (int)info.ssi_signo;
}

void signals_stop_like(int signal, bool group)
{
	sigset_t set, before;

	/* Unlike SIGSTOP, this one is dropped where no shell is there to continue the job. */
	if (signal == SIGSTOP)
		signal = SIGTSTP;
	sigemptyset(&set);
	sigaddset(&set, signal);
	kill(group ? 0 : getpid(), signal);
	pthread_sigmask(SIG_UNBLOCK, &set, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	/* The caller continues the command. A second SIGCONT, passed on, could undo a new stop. */
	sigemptyset(&set);
	sigaddset(&set, SIGCONT);
	sigtimedwait(&set, NULL, &(struct timespec){ 0 });
}
