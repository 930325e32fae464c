#include "policy/base/worker.h"

#include <sys/eventfd.h>

enum { TASK_STACK_BYTES = 512 << 10 };

int worker_start(struct worker *worker, void *(*run)(void *), void *arg, struct error *err)
{
	worker->stop = eventfd(0, EFD_CLOEXEC);
	int code = worker->stop < 0 ? errno : pthread_create(&worker->thread, NULL, run, arg);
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

int worker_start_task(struct worker *worker, void *(*run)(void *), void *arg, struct error *err)
{
	pthread_attr_t attributes;

	worker->tasks = mem_grow(worker->tasks, worker->task_count, &worker->task_capacity,
				 sizeof(*worker->tasks));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, TASK_STACK_BYTES);
	int code = pthread_create(&worker->tasks[worker->task_count], &attributes, run, arg);
	pthread_attr_destroy(&attributes);
	worker->task_count += code == 0;
	errno = code;
	return code ? error_errno(err, "cannot start a thread") : 0;
}

size_t worker_count_tasks(struct worker *worker)
{
	for (size_t i = worker->task_count; i-- > 0;)
		if (pthread_tryjoin_np(worker->tasks[i], NULL) == 0)
			worker->tasks[i] = worker->tasks[--worker->task_count];
	return worker->task_count;
}

void worker_join_tasks(struct worker *worker)
{
	while (worker->task_count)
		pthread_join(worker->tasks[--worker->task_count], NULL);
	free(worker->tasks);
}
