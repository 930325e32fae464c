#include "sandbox/supervisor/worker.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

int worker_start(struct worker *worker, void *(*run)(void *), void *arg, struct error *err)
{
	int code;

	worker->stop = eventfd(0, EFD_CLOEXEC);
	code = worker->stop < 0 ? errno : pthread_create(&worker->thread, NULL, run, arg);
	if (code) {
		close(worker->stop);
		errno = code;
		return error_errno(err, "cannot start a thread");
	}
	worker->started = true;
	return 0;
}

bool worker_await(const struct worker *worker, int fd, short events)
{
	struct pollfd watched[] = { { worker->stop, POLLIN, 0 }, { fd, events, 0 } };

	return TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), -1)) > 0 && !watched[0].revents;
}

void worker_stop(struct worker *worker)
{
	if (!worker->started)
		return;
	eventfd_write(worker->stop, 1);
	pthread_join(worker->thread, NULL);
	close(worker->stop);
	worker->started = false;
}
