/*
 * A thread with a store of its own, which runs jobs so that the loop never waits for a database.
 * A writing one runs all the jobs that are waiting in one transaction, and reports them
 * done only once it is durable. After a failure it opens the store again for the next job.
 */
#pragma once

#include "reviewer/loop.h"
#include "store/store.h"

struct store_thread;

/* Embedded by the caller, who leaves alone whatever run() touches until done() is called. */
struct store_job {
	/* On the store thread. After a failure, its own or its group's, it may run again. */
	int (*run)(void *arg, struct store *store, struct error *err);
	/* On the loop's thread, exactly once. err is NULL on success. */
	void (*done)(void *arg, const struct error *err);
	void *arg;

	struct store_job *next;
	struct error *failure;
};

/* Fails if the store cannot be opened now. */
MUST_CHECK struct store_thread *store_thread_new(struct loop *loop, const char *location,
						 enum store_mode mode, struct error *err);
/* Whether a job has been submitted and not yet reported done. Accepts NULL. */
bool store_thread_busy(const struct store_thread *thread);
/* Only when it is not busy. */
void store_thread_free(struct store_thread *thread);
void store_thread_submit(struct store_thread *thread, struct store_job *job);
