#include "reviewer/engine/clerk.h"

#include "policy/base/mem.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct job_list {
	struct clerk_job *first;
	struct clerk_job *last;
};

struct clerk {
	struct loop *loop;
	struct loop_watch finished_signal;
	char *location;
	enum store_mode mode;
	struct store *store;
	pthread_t thread;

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
	struct clerk_job *job = list->first;

	list->first = job->next;
	job->next = NULL;
	return (struct job_list){ job, job };
}

enum group_result { GROUP_NOT_BEGUN, GROUP_JOB_FAILED, GROUP_COMMIT_FAILED, GROUP_DONE };

static enum group_result run_group(struct clerk *clerk, struct job_list group, struct error *err)
{
	bool writes = clerk->mode == STORE_WRITE;

	if (!clerk->store && store_open(&clerk->store, clerk->location, clerk->mode, err) < 0)
		return GROUP_NOT_BEGUN;
	if (writes && store_begin(clerk->store, err) < 0)
		return GROUP_NOT_BEGUN;
	for (struct clerk_job *job = group.first; job; job = job->next)
		if (job->run(job->arg, clerk->store, err) < 0)
			return GROUP_JOB_FAILED;
	return writes && store_commit(clerk->store, err) < 0 ? GROUP_COMMIT_FAILED : GROUP_DONE;
}

static void hand_back(struct clerk *clerk, struct job_list group, const struct error *err)
{
	for (struct clerk_job *job = group.first; err && job; job = job->next) {
		job->failure = mem_alloc(sizeof(*err));
		*job->failure = *err;
	}
	pthread_mutex_lock(&clerk->lock);
	append(&clerk->finished, group);
	pthread_mutex_unlock(&clerk->lock);
	eventfd_write(clerk->finished_signal.fd, 1);
}

static void settle(struct clerk *clerk, struct job_list group)
{
	struct error err;
	bool was_open = clerk->store != NULL;
	enum group_result result = run_group(clerk, group, &err);

	if (result != GROUP_DONE && clerk->store) {
		if (clerk->mode == STORE_WRITE)
			store_rollback(clerk->store);
		store_free(clerk->store);
		clerk->store = NULL;
	}
	/* A connection that sat idle may have been lost to a restart that is long over. */
	if (was_open &&
	    result == (clerk->mode == STORE_READ ? GROUP_JOB_FAILED : GROUP_NOT_BEGUN)) {
		settle(clerk, group);
		return;
	}
	/* One caller's bad job must not fail its neighbours. */
	if (result == GROUP_JOB_FAILED && group.first->next) {
		while (group.first)
			settle(clerk, take_first(&group));
		return;
	}
	hand_back(clerk, group, result == GROUP_DONE ? NULL : &err);
}

static void *work(void *arg)
{
	struct clerk *clerk = arg;

	for (;;) {
		struct job_list group;

		pthread_mutex_lock(&clerk->lock);
		while (!clerk->waiting.first && !clerk->stopping)
			pthread_cond_wait(&clerk->work, &clerk->lock);
		group = clerk->waiting;
		clerk->waiting.first = NULL;
		pthread_mutex_unlock(&clerk->lock);
		if (!group.first)
			return NULL;
		if (clerk->mode == STORE_WRITE)
			settle(clerk, group);
		while (clerk->mode == STORE_READ && group.first)
			settle(clerk, take_first(&group));
	}
}

static void report_finished(void *arg, uint32_t events)
{
	struct clerk *clerk = arg;
	struct job_list finished;
	eventfd_t count;

	(void)events;
	eventfd_read(clerk->finished_signal.fd, &count);
	pthread_mutex_lock(&clerk->lock);
	finished = clerk->finished;
	clerk->finished.first = NULL;
	pthread_mutex_unlock(&clerk->lock);
	while (finished.first) {
		struct clerk_job *job = take_first(&finished).first;
		struct error *failure = job->failure;

		job->done(job->arg, failure);
		free(failure);
	}
}

static void release(struct clerk *clerk)
{
	loop_unwatch(clerk->loop, &clerk->finished_signal);
	close(clerk->finished_signal.fd);
	store_free(clerk->store);
	free(clerk->location);
	free(clerk);
}

struct clerk *clerk_new(struct loop *loop, const char *location, enum store_mode mode,
			struct error *err)
{
	struct clerk *clerk = mem_alloc(sizeof(*clerk));

	*clerk = (struct clerk){
		.loop = loop,
		.finished_signal = { eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), report_finished, clerk,
				     false },
		.location = mem_strdup(location),
		.mode = mode,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
	};
	if (loop_watch(loop, &clerk->finished_signal, EPOLLIN, err) == 0 &&
	    store_open(&clerk->store, location, mode, err) == 0) {
		errno = pthread_create(&clerk->thread, NULL, work, clerk);
		if (errno == 0)
			return clerk;
		error_errno(err, "cannot start the store's thread");
	}
	release(clerk);
	return NULL;
}

void clerk_free(struct clerk *clerk)
{
	if (!clerk)
		return;
	pthread_mutex_lock(&clerk->lock);
	clerk->stopping = true;
	pthread_mutex_unlock(&clerk->lock);
	pthread_cond_signal(&clerk->work);
	pthread_join(clerk->thread, NULL);
	release(clerk);
}

void clerk_submit(struct clerk *clerk, struct clerk_job *job)
{
	job->next = NULL;
	job->failure = NULL;
	pthread_mutex_lock(&clerk->lock);
	append(&clerk->waiting, (struct job_list){ job, job });
	pthread_mutex_unlock(&clerk->lock);
	pthread_cond_signal(&clerk->work);
}
