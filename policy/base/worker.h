/* A thread that waits on descriptors, and can be told to end. Zeroed, it has not been started. */
#pragma once

struct worker {
	bool started;
	pthread_t thread;
	int stop; /* readable once the thread is to end */
	pthread_t *tasks;
	size_t task_count, task_capacity;
};

MUST_CHECK int worker_start(struct worker *worker, void *(*run)(void *), void *arg,
			    struct error *err);
/* For the thread: waits for poll() events on fd. False when the thread is to end. */
MUST_CHECK bool worker_await(const struct worker *worker, int fd, short events);
/* Tells the thread to end, and waits for it. */
void worker_stop(struct worker *worker);

/* A task is one more thread, which may heed the same stop. One thread alone calls these three. */
MUST_CHECK int worker_start_task(struct worker *worker, void *(*run)(void *), void *arg,
				 struct error *err);
/* Those that have not ended yet. */
size_t worker_count_tasks(struct worker *worker);
/* That thread must call this before it returns. */
void worker_join_tasks(struct worker *worker);
