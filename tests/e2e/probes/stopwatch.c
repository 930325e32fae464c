/* probe-stopwatch COUNT CMD...: runs a command that often, and prints each time in milliseconds. */
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
	for (long left = argc > 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		double start = now_ms();
		int status;
		pid_t pid;

		if (posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ) != 0 ||
		    waitpid(pid, &status, 0) < 0 || status != 0)
			return 1;
		printf("%.3f\n", now_ms() - start);
	}
	return 0;
}
