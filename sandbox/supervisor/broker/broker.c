#include "sandbox/supervisor/broker/broker.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/broker/fastpath.h"
#include "sandbox/supervisor/broker/held.h"

#include <errno.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Past this many at once, calls fail as they would with nobody to ask. */
enum { MAX_HELD = 1024 };
enum { WAKE_AGAIN_NS = 1000000 };

/* Ends the receiver's wait. To wait in poll() would cost every trapped call a second call. */
#define WAKE_SIGNAL SIGRTMIN

struct broker {
	struct held_context context;
	struct glance glance;
	atomic_bool stopping;
	pthread_t receiver;
	pthread_mutex_t lock;
	pthread_cond_t idle;
	size_t held_count;
};

struct job {
	struct broker *broker;
	struct call call;
};

/* Root's capabilities stay out of it: the broker makes no device and opens no other user's file. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return (int)syscall(SYS_capset, &header, none);
}

static int refusal(const struct call *call)
{
	return call->kind == CALL_CONNECT ? -EAGAIN : CALL_CONTINUE;
}

static void *serve(void *arg)
{
	struct job *job = arg;
	struct broker *broker = job->broker;
	struct call *call = &job->call;

	call_answer(call,
		    drop_capabilities() == 0 ? held_decide(&broker->context, call) : refusal(call));
	call_release(call);
	free(job);
	pthread_mutex_lock(&broker->lock);
	broker->held_count--;
	pthread_cond_signal(&broker->idle);
	pthread_mutex_unlock(&broker->lock);
	return NULL;
}

/* Takes the call on success. */
static bool hold(struct broker *broker, const struct call *call)
{
	struct job *job = mem_alloc(sizeof(*job));
	pthread_t thread;
	bool held;

	*job = (struct job){ broker, *call };
	pthread_mutex_lock(&broker->lock);
	held = broker->held_count < MAX_HELD && pthread_create(&thread, NULL, serve, job) == 0;
	broker->held_count += held;
	pthread_mutex_unlock(&broker->lock);
	if (held)
		pthread_detach(thread);
	else
		free(job);
	return held;
}

static bool may_continue(const struct broker *broker, const struct call *call)
{
	if (call->kind == CALL_CONNECT)
		return false;
	if (call_opens_to_read(call))
		return !broker->context.options.on_denial;
	return glance_keeps_inside(&broker->glance, call);
}

static void dispatch(struct broker *broker, struct call *call, int result)
{
	if (result == 0 && may_continue(broker, call))
		result = CALL_CONTINUE;
	if (result == 0 && hold(broker, call))
		return;
	call_answer(call, result ? result : refusal(call));
	call_release(call);
}

/* Until a call is received a signal can still fail it with EINTR, so nothing here may wait. */
static void *receive(void *arg)
{
	struct broker *broker = arg;
	struct pollfd listener = { .fd = broker->context.options.sandbox->listener };
	struct call call;
	int result;

	while (!broker->stopping) {
		if (call_receive(&call, listener.fd, &result) == 0)
			dispatch(broker, &call, result);
		else if (poll(&listener, 1, 0) > 0 && (listener.revents & (POLLHUP | POLLNVAL)))
			break;
	}
	return NULL;
}

static char *resolved_home(void)
{
	char *home = path_home(), *real = realpath(home, NULL);

	if (!real)
		return home;
	free(home);
	return real;
}

static void release(struct broker *broker)
{
	glance_release(&broker->glance);
	free(broker->context.home);
	pthread_cond_destroy(&broker->idle);
	pthread_mutex_destroy(&broker->lock);
	free(broker);
}

static void wake(int signal)
{
	(void)signal;
}

/* A signal that interrupted one of the broker's threads would fail a caller's system call. */
static int start_receiver(struct broker *broker)
{
	sigset_t all, before;
	int code;

	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
	sigfillset(&all);
	sigdelset(&all, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(&broker->receiver, NULL, receive, broker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return code ? -1 : 0;
}

struct broker *broker_start(const struct broker_options *options, struct error *err)
{
	struct broker *broker = mem_alloc(sizeof(*broker));

	broker->context.options = *options;
	broker->context.view.root = options->sandbox->root;
	broker->context.home = resolved_home();
	pthread_mutex_init(&broker->lock, NULL);
	pthread_cond_init(&broker->idle, NULL);
	call_tune_listener(options->sandbox->listener);
	if (glance_init(&broker->glance, options->sandbox, err) == 0) {
		if (start_receiver(broker) == 0)
			return broker;
		error_fill(err, -1, "cannot start the broker");
	}
	release(broker);
	return NULL;
}

void broker_free(struct broker *broker)
{
	struct timespec deadline;

	if (!broker)
		return;
	broker->stopping = true;
	/* One signal could arrive just before the wait that it is meant to end. */
	do {
		pthread_kill(broker->receiver, WAKE_SIGNAL);
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_nsec += WAKE_AGAIN_NS;
		deadline.tv_sec += deadline.tv_nsec / 1000000000;
		deadline.tv_nsec %= 1000000000;
	} while (pthread_timedjoin_np(broker->receiver, NULL, &deadline) == ETIMEDOUT);
	pthread_mutex_lock(&broker->lock);
	while (broker->held_count > 0)
		pthread_cond_wait(&broker->idle, &broker->lock);
	pthread_mutex_unlock(&broker->lock);
	release(broker);
}
