/*
 * probe-interrupted PATH COUNT HZ: opens PATH for writing COUNT times under a timer whose handler
 * does not restart calls. Prints how many opens failed with EINTR, and how many signals came.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	(void)number;
	signals++;
}

int main(int argc, char **argv)
{
	const struct sigaction action = { .sa_handler = count_signal };
	struct itimerval timer = { 0 };
	long interrupted = 0;

	if (argc != 4)
		return 2;
	timer.it_value.tv_usec = timer.it_interval.tv_usec = 1000000 / strtol(argv[3], NULL, 10);
	if (sigaction(SIGALRM, &action, NULL) < 0 || setitimer(ITIMER_REAL, &timer, NULL) < 0)
		return 2;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		int fd = open(argv[1], O_WRONLY | O_CREAT, 0644);

		if (fd >= 0)
			close(fd);
		else if (errno == EINTR)
			interrupted++;
		else
			return 1;
	}
	timer = (struct itimerval){ 0 };
	setitimer(ITIMER_REAL, &timer, NULL);
	printf("%ld %d\n", interrupted, signals);
	return 0;
}
