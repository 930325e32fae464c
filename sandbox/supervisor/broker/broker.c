#include "sandbox/supervisor/broker/broker.h"

#include "policy/base/real_path.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/connect.h"
#include "sandbox/supervisor/broker/fastpath.h"
#include "sandbox/supervisor/broker/file_review.h"
#include "sandbox/supervisor/broker/perform.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/process.h"

#include <linux/capability.h>
#include <sys/syscall.h>

/* What every held call shares. Immutable. */
struct broker_context {
	struct broker_options options;
	int root;   /* of the sandbox, borrowed */
	char *home; /* resolved */
};

/* A call has at most two changes; the rest is room for files that change under a review. */
enum { MAX_REVIEWS = 4 };
/* A result that is no answer yet. */
enum { NEEDS_REVIEW = CALL_ANSWERED + 1 };

static void log_denial(const struct broker_context *context, const struct trapped_call *call,
		       const char *op, const char *target)
{
	const struct broker_options *options = &context->options;
	struct process process;

	if (!options->ask && options->on_denial && process_read(&process, call->thread) == 0)
		options->on_denial(options->arg, op, target, process.name);
}

/* The descriptors that are acted through are pinned after the last review, under the lock. */
static int cross(const struct grant_match *match, const struct trapped_call *call,
		 char *const *paths, bool may_ask)
{
	for (int reviews = 0;;) {
		enum decision decision = DECISION_DENY;
		struct crossing crossing;
		const struct file_change *ungranted = NULL;
		int rc = crossing_init(&crossing, call, paths, match->root, match->plan);

		if (rc == 0)
			ungranted = grant_match_find_ungranted(match, &crossing);
		if (ungranted &&
		    (reviews == MAX_REVIEWS || grant_match_was_refused(match, ungranted))) {
			rc = -EROFS;
		} else if (ungranted && may_ask) {
			decision = file_review_ask(match, &crossing, ungranted);
			rc = -EROFS;
		} else if (ungranted) {
			rc = NEEDS_REVIEW;
		} else if (rc == 0 && (rc = perform(&crossing, match->command->grants)) == 0) {
			grant_match_follow_move(match, &crossing);
		}
		crossing_release(&crossing);
		if (decision == DECISION_DENY)
			return rc;
		reviews += decision == DECISION_ALLOW;
	}
}

static int cross_as_command(const struct broker_context *context, const struct trapped_call *call,
			    char *const *paths, bool may_ask)
{
	const struct broker_options *options = &context->options;
	struct command command;
	const struct grant_match match = { options->plan, context->root, context->home,
					   options->ask, &command };
	struct error err;
	int rc = CALL_CONTINUE;

	if ((may_ask ? commands_find : commands_find_grants)(options->commands, call->thread,
							     &command, &err) < 0)
		return -EROFS;
	/* What an agent tries by itself, outside any tool call, meets the mounts unreviewed. */
	if (!command.agents_own) {
		grants_lock(command.grants);
		rc = cross(&match, call, paths, may_ask);
		grants_unlock(command.grants);
	}
	command_release(&command);
	return rc;
}

/* A first look, which takes no lock: most calls that come here need no command's grants. */
static int decide_change(const struct broker_context *context, const struct trapped_call *call,
			 char *const *paths)
{
	struct crossing crossing;
	int rc = crossing_init(&crossing, call, paths, context->root, context->options.plan);

	if (crossing.closed && call->kind != CALL_ACCESS)
		log_denial(context, call, action_op_names[FILE_WRITE], crossing.closed);
	for (size_t i = 0; rc == 0 && i < crossing.change_count; i++)
		log_denial(context, call, action_op_names[crossing.changes[i].op],
			   crossing.changes[i].pinned->path);
	crossing_release(&crossing);
	if (rc != 0 || !context->options.ask)
		return rc ? rc : CALL_CONTINUE;
	/* Only a record needs the arguments, and cp may have as many of them as it makes calls. */
	rc = cross_as_command(context, call, paths, false);
	return rc == NEEDS_REVIEW ? cross_as_command(context, call, paths, true) : rc;
}

/* Nothing resolves within a closed folder, so there the path is taken as it is spelled. */
static char *locate(const struct broker_context *context, const struct trapped_call *call,
		    size_t index)
{
	const struct call_path *given = &call->paths[index];
	char *text = call_absolute_path(call, given), *path;

	if (!text)
		return NULL;
	path = real_path_in_root(context->root, text,
				 index == 0 && given->text[0] && call_follows(call));
	if (!path) {
		path = path_resolve(NULL, text);
		if (plan_access(context->options.plan, path) != PLAN_CLOSED) {
			free(path);
			path = NULL;
		}
	}
	free(text);
	return path;
}

static int decide_file(const struct broker_context *context, const struct trapped_call *call)
{
	char *paths[2] = { NULL, NULL };
	bool located = true;
	int rc = CALL_CONTINUE;

	for (size_t i = 0; i < call->path_count; i++) {
		paths[i] = locate(context, call, i);
		located &= paths[i] != NULL;
	}
	if (located && !call_opens_to_read(call))
		rc = decide_change(context, call, paths);
	else if (located && plan_access(context->options.plan, paths[0]) == PLAN_CLOSED)
		log_denial(context, call, action_op_names[FILE_READ], paths[0]);
	free(paths[0]);
	free(paths[1]);
	return rc;
}

/* Returns the call's answer, after any review. The calling thread must serve no other call. */
static int decide_held(const struct broker_context *context, const struct trapped_call *call)
{
	struct buf refused = BUF_INIT;

	if (call->kind != CALL_CONNECT)
		return decide_file(context, call);
	int rc = connect_for(call, context->options.sandbox, context->root, context->options.plan,
			     &refused);
	if (refused.len)
		log_denial(context, call, "connect", refused.data);
	buf_release(&refused);
	return rc;
}

/* Past this many at once, calls fail as they would with nobody to ask. */
enum { MAX_HELD = 1024 };
enum { WAKE_AGAIN_NS = 1000000 };

/* Ends the receiver's wait. To wait in poll() would cost every trapped call a second call. */
#define WAKE_SIGNAL SIGRTMIN

struct broker {
	struct broker_context context;
	struct fastpath fastpath;
	atomic_bool stopping;
	pthread_t receiver;
	pthread_mutex_t lock;
	pthread_cond_t idle;
	size_t held_count;
};

struct held_call {
	struct broker *broker;
	struct trapped_call call;
};

/* Root's capabilities stay out of it: the broker makes no device and opens no other user's file. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return (int)syscall(SYS_capset, &header, none);
}

static int refusal(const struct trapped_call *call)
{
	return call->kind == CALL_CONNECT ? -EAGAIN : CALL_CONTINUE;
}

static void *serve(void *arg)
{
	struct held_call *held_call = arg;
	struct broker *broker = held_call->broker;
	struct trapped_call *call = &held_call->call;

	call_answer(call,
		    drop_capabilities() == 0 ? decide_held(&broker->context, call) : refusal(call));
	call_release(call);
	free(held_call);
	pthread_mutex_lock(&broker->lock);
	broker->held_count--;
	pthread_cond_signal(&broker->idle);
	pthread_mutex_unlock(&broker->lock);
	return NULL;
}

/* Takes the call on success. */
static bool hold(struct broker *broker, const struct trapped_call *call)
{
	struct held_call *held_call = mem_alloc(sizeof(*held_call));
	pthread_t thread;

	*held_call = (struct held_call){ broker, *call };
	pthread_mutex_lock(&broker->lock);
	bool held = broker->held_count < MAX_HELD &&
		    pthread_create(&thread, NULL, serve, held_call) == 0;
	broker->held_count += held;
	pthread_mutex_unlock(&broker->lock);
	if (held)
		pthread_detach(thread);
	else
		free(held_call);
	return held;
}

static bool may_continue(const struct broker *broker, const struct trapped_call *call)
{
	if (call->kind == CALL_CONNECT)
		return false;
	if (call_opens_to_read(call))
		return !broker->context.options.on_denial;
	return fastpath_keeps_inside(&broker->fastpath, call);
}

static void dispatch(struct broker *broker, struct trapped_call *call, int result)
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
	struct trapped_call call;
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
	fastpath_release(&broker->fastpath);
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

	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
	sigfillset(&all);
	sigdelset(&all, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(&broker->receiver, NULL, receive, broker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return code ? -1 : 0;
}

struct broker *broker_start(const struct broker_options *options, struct error *err)
{
	struct broker *broker = mem_alloc(sizeof(*broker));

	broker->context.options = *options;
	broker->context.root = options->sandbox->root;
	broker->context.home = resolved_home();
	pthread_mutex_init(&broker->lock, NULL);
	pthread_cond_init(&broker->idle, NULL);
	call_tune_listener(options->sandbox->listener);
	if (fastpath_init(&broker->fastpath, options->sandbox, err) == 0) {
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
