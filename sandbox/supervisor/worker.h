/* A thread that waits on descriptors, and can be told to end. Zeroed, it has not been started. */
#pragma once

#include "policy/base/error.h"

#include <pthread.h>

struct worker {
	bool started;
	pthread_t thread;
	int stop; /* readable once the thread is to end */
};

MUST_CHECK int worker_start(struct worker *worker, void *(*run)(void *), void *arg,
			    struct error *err);
/* For the thread: waits for poll() events on fd. False when the thread is to end. */
MUST_CHECK bool worker_await(const struct worker *worker, int fd, short events);
/* Tells the thread to end, and waits for it. */
void worker_stop(struct worker *worker);
