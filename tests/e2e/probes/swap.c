/*
 * probe-swap ONE OTHER COUNT: appends to a path COUNT times, while a second thread keeps rewriting
 * the path's memory between ONE and OTHER. Prints how many of the opens worked.
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static char path[PATH_MAX];

static void *rewrite(void *arg)
{
	char **names = arg;

	for (unsigned turn = 0;; turn++) {
		snprintf(path, sizeof(path), "%s", names[turn % 2]);
		sched_yield();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	long opened = 0;

	if (argc != 4 || pthread_create(&thread, NULL, rewrite, argv + 1) != 0)
		return 2;
	for (long left = strtol(argv[3], NULL, 10); left > 0; left--) {
		int fd = open(path, O_WRONLY | O_APPEND);

		if (fd >= 0) {
			opened += write(fd, "x", 1);
			close(fd);
		}
	}
	printf("%ld\n", opened);
	return 0;
}
