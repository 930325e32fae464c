#include "reviewer/engine/store_thread.h"

#include <sys/eventfd.h>

struct job_list {
	struct store_job *first;
	struct store_job *last;
};

struct store_thread {
	struct loop *loop;
	struct loop_watch finished_signal;
	char *location;
	enum store_mode mode;
	struct store *store;
	pthread_t id;
	bool started;
	size_t outstanding; /* jobs; for the loop thread */

	pthread_mutex_t lock; /* over what follows */
	pthread_cond_t work;
	struct job_list waiting;
	struct job_list finished;
	bool stopping;
};

static void append(struct job_list *list, struct job_list more)
{
	*(list->first ? &list->last->next : &list->first) = more.first;
	list->last = more.last;
}

static struct job_list take_first(struct job_list *list)
{
	struct store_job *job = list->first;

	list->first = job->next;
	job->next = NULL;
	return (struct job_list){ job, job };
}

enum group_result { GROUP_NOT_BEGUN, GROUP_JOB_FAILED, GROUP_COMMIT_FAILED, GROUP_DONE };

static enum group_result run_group(struct store_thread *thread, struct job_list group,
				   struct error *err)
{
	bool writes = thread->mode == STORE_WRITE;

	if (!thread->store && store_open(&thread->store, thread->location, thread->mode, err) < 0)
		return GROUP_NOT_BEGUN;
	if (writes && store_begin(thread->store, err) < 0)
		return GROUP_NOT_BEGUN;
	for (struct store_job *job = group.first; job; job = job->next)
		if (job->run(job->arg, thread->store, err) < 0)
			return GROUP_JOB_FAILED;
	return writes && store_commit(thread->store, err) < 0 ? GROUP_COMMIT_FAILED : GROUP_DONE;
}

static void hand_back(struct store_thread *thread, struct job_list group, const struct error *err)
{
	for (struct store_job *job = group.first; err && job; job = job->next) {
		job->failure = mem_alloc(sizeof(*err));
		*job->failure = *err;
	}
	pthread_mutex_lock(&thread->lock);
	append(&thread->finished, group);
	pthread_mutex_unlock(&thread->lock);
	eventfd_write(thread->finished_signal.fd, 1);
}

static void run_and_report(struct store_thread *thread, struct job_list group)
{
	struct error err;
	bool was_open = thread->store != NULL;
	enum group_result result = run_group(thread, group, &err);

	if (result != GROUP_DONE && thread->store) {
		if (thread->mode == STORE_WRITE)
			store_rollback(thread->store);
		store_free(thread->store);
		thread->store = NULL;
	}
	/* A connection that sat idle may have been lost to a restart that is long over. */
	if (was_open &&
	    result == (thread->mode == STORE_READ ? GROUP_JOB_FAILED : GROUP_NOT_BEGUN)) {
		run_and_report(thread, group);
		return;
	}
	/* One caller's bad job must not fail its neighbours. */
	if (result == GROUP_JOB_FAILED && group.first->next) {
		while (group.first)
			run_and_report(thread, take_first(&group));
		return;
	}
	hand_back(thread, group, result == GROUP_DONE ? NULL : &err);
}

static void *work(void *arg)
{
	struct store_thread *thread = arg;

	for (;;) {
		pthread_mutex_lock(&thread->lock);
		while (!thread->waiting.first && !thread->stopping)
			pthread_cond_wait(&thread->work, &thread->lock);
		struct job_list group = thread->waiting;
		thread->waiting.first = NULL;
		pthread_mutex_unlock(&thread->lock);
		if (!group.first)
			return NULL;
		if (thread->mode == STORE_WRITE)
			run_and_report(thread, group);
		while (thread->mode == STORE_READ && group.first)
			run_and_report(thread, take_first(&group));
	}
}

static void report_finished(void *arg)
{
	struct store_thread *thread = arg;

	eventfd_read(thread->finished_signal.fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&thread->lock);
	struct job_list finished = thread->finished;
	thread->finished.first = NULL;
	pthread_mutex_unlock(&thread->lock);
	while (finished.first) {
		struct store_job *job = take_first(&finished).first;
		struct error *failure = job->failure;

		thread->outstanding--;
		job->done(job->arg, failure);
		free(failure);
	}
}

struct store_thread *store_thread_new(struct loop *loop, const char *location, enum store_mode mode,
				      struct error *err)
{
	struct store_thread *thread = mem_alloc(sizeof(*thread));

	*thread = (struct store_thread){
		.loop = loop,
		.finished_signal = { eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), report_finished,
				     .arg = thread },
		.location = mem_strdup(location),
		.mode = mode,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
	};
	if (loop_watch(loop, &thread->finished_signal, EPOLLIN, err) == 0 &&
	    store_open(&thread->store, location, mode, err) == 0) {
		errno = pthread_create(&thread->id, NULL, work, thread);
		if ((thread->started = errno == 0))
			return thread;
		error_errno(err, "cannot start the store's thread");
	}
	store_thread_free(thread);
	return NULL;
}

void store_thread_free(struct store_thread *thread)
{
	if (!thread)
		return;
	pthread_mutex_lock(&thread->lock);
	thread->stopping = true;
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_signal(&thread->work);
	if (thread->started)
		pthread_join(thread->id, NULL);
	loop_unwatch(thread->loop, &thread->finished_signal);
	close(thread->finished_signal.fd);
	store_free(thread->store);
	free(thread->location);
	free(thread);
}

void store_thread_submit(struct store_thread *thread, struct store_job *job)
{
	job->next = NULL;
	job->failure = NULL;
	thread->outstanding++;
	pthread_mutex_lock(&thread->lock);
	append(&thread->waiting, (struct job_list){ job, job });
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_signal(&thread->work);
}

bool store_thread_busy(const struct store_thread *thread)
{
	return thread && thread->outstanding > 0;
}
