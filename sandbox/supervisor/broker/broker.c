#include "sandbox/supervisor/broker/broker.h"

#include "policy/base/confine.h"
#include "policy/base/real_path.h"
#include "policy/base/worker.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/connect.h"
#include "sandbox/supervisor/broker/control_guard.h"
#include "sandbox/supervisor/broker/dotfile_call.h"
#include "sandbox/supervisor/broker/fastpath.h"
#include "sandbox/supervisor/broker/file_review.h"
#include "sandbox/supervisor/broker/worktree.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/exec/exec_trap.h"
#include "sandbox/supervisor/journal/keep_call.h"
#include "sandbox/supervisor/process.h"

struct broker {
	struct broker_options options;
	char *home; /* resolved */
	struct fastpath fastpath;
	atomic_bool stopping;
	pthread_t receiver;
	struct worker held; /* a task for each held call; the receiver's alone */
};

/* A call has at most two changes; the rest is room for files that change under a review. */
enum { MAX_REVIEWS = 4 };
/* A result that is no answer yet. */
enum { NEEDS_REVIEW = CALL_ANSWERED + 1 };

static void log_denial(const struct broker *broker, const struct trapped_call *call, const char *op,
		       const char *target)
{
	const struct broker_options *options = &broker->options;
	struct process process;

	if (!options->ask && options->denial_log && process_read(&process, call->thread) == 0)
		ask_log_denial(options->denial_log, op, target, process.name);
}

/* The descriptors that are acted through are pinned after the last review, under the lock. */
static int cross(const struct broker *broker, const struct grant_match *match,
		 const struct trapped_call *call, char *const *paths, bool may_ask)
{
	const struct sandbox *sandbox = broker->options.sandbox;
	bool kept = !broker->options.journal;

	for (int reviews = 0;;) {
		enum decision decision = DECISION_DENY;
		struct crossing crossing;
		const struct file_change *ungranted = NULL;
		int rc = crossing_init(&crossing, call, paths, match->root, match->plan);

		if (rc == 0 && dotfile_call_refuses(&crossing, sandbox, match->plan))
			rc = -EROFS;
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
		} else if (rc == 0 && !kept) {
			grants_unlock(match->command->grants);
			rc = keep_held_call(&broker->options, call, paths);
			grants_lock(match->command->grants);
			kept = true;
			decision = rc == CALL_CONTINUE ? DECISION_REVIEW : DECISION_DENY;
		} else if (rc == 0 && (rc = dotfile_call_perform(&crossing, sandbox,
								 match->command->grants)) == 0) {
			grant_match_follow_move(match, &crossing);
		}
		crossing_release(&crossing);
		if (decision == DECISION_DENY)
			return rc;
		reviews += decision == DECISION_ALLOW;
	}
}

static int cross_as_command(const struct broker *broker, const struct trapped_call *call,
			    char *const *paths, bool may_ask)
{
	const struct broker_options *options = &broker->options;
	struct command command;
	const struct grant_match match = { options->plan, options->sandbox->root, broker->home,
					   options->ask, &command };
	int rc = CALL_CONTINUE;

	if ((may_ask ? commands_find : commands_find_grants)(options->commands, call->thread,
							     &command, ERROR_IGNORED) < 0)
		return -EROFS;
	/* What an agent tries by itself, outside any tool call, meets the mounts unreviewed. */
	const bool own_file = plan_entry_for(options->plan, paths[0])->own_file;
	if (!command.agents_own || own_file) {
		grants_lock(command.grants);
		if (own_file && image_is_agent_itself(command.image) &&
		    !exec_is_git(&command.image->exec))
			grants_add_file(command.grants, FILE_WRITE, paths[0], false, true);
		rc = cross(broker, &match, call, paths, may_ask);
		grants_unlock(command.grants);
	}
	command_release(&command);
	return rc;
}

/* What it makes belongs to no command. */
static int perform_unreviewed(const struct crossing *crossing)
{
	struct grants *grants = grants_new();
	int rc = crossing_perform(crossing, grants);

	grants_drop(grants);
	return rc;
}

/* A first look, which takes no lock: most calls that come here need no command's grants. */
static int decide_change(const struct broker *broker, const struct trapped_call *call,
			 char *const *paths)
{
	struct crossing crossing;
	int rc = crossing_init(&crossing, call, paths, broker->options.sandbox->root,
			       broker->options.plan);

	if (crossing.closed && call->kind != CALL_ACCESS)
		log_denial(broker, call, action_op_names[FILE_WRITE], crossing.closed);
	for (size_t i = 0; rc == 0 && i < crossing.change_count; i++)
		log_denial(broker, call, action_op_names[crossing.changes[i].op],
			   crossing.changes[i].pinned->path);
	bool unreviewed =
		rc == 0 && broker->options.ask && !crossing.paths[0].is_copy &&
		!crossing.paths[1].is_copy &&
		worktree_allows(broker->options.plan, broker->options.commands, &crossing);
	if (unreviewed && (rc = keep_held_call(&broker->options, call, paths)) == CALL_CONTINUE)
		rc = perform_unreviewed(&crossing);
	crossing_release(&crossing);
	if (unreviewed)
		return rc;
	if (rc != 0 ||
	    !(broker->options.ask || plan_entry_for(broker->options.plan, paths[0])->own_file))
		return rc ? rc : CALL_CONTINUE;
	/* Only a record needs the arguments, and cp may have as many of them as it makes calls. */
	rc = cross_as_command(broker, call, paths, false);
	if (rc != NEEDS_REVIEW)
		return rc;
	return broker->options.ask ? cross_as_command(broker, call, paths, true) : -EROFS;
}

/* Nothing resolves within a closed folder, so there the path is taken as it is spelled. */
static char *locate(const struct broker *broker, const struct trapped_call *call, size_t index)
{
	const struct call_path *given = &call->paths[index];
	char *text = call_absolute_path(call, given), *path;

	if (!text)
		return NULL;
	path = real_path_in_root(broker->options.sandbox->root, text,
				 index == 0 && given->text[0] && call_follows(call));
	if (!path) {
		path = path_resolve(NULL, text);
		if (plan_access(broker->options.plan, path) != PLAN_CLOSED) {
			free(path);
			path = NULL;
		}
	}
	free(text);
	return path;
}

static int decide_file(const struct broker *broker, const struct trapped_call *call)
{
	char *paths[2] = { NULL, NULL };
	bool located = true;
	int rc = CALL_CONTINUE;

	for (size_t i = 0; i < call->path_count; i++) {
		paths[i] = locate(broker, call, i);
		located &= paths[i] != NULL;
	}
	if (!call_opens_to_read(call)) {
		const struct plan_entry *guarded = NULL;

		rc = control_guard_examine(broker->options.guard, call, &guarded);
		/* ftruncate() needs a descriptor that may write already. */
		if (rc == CALL_CONTINUE && located &&
		    (broker->options.plan->trap_writes || guarded) &&
		    (call->kind != CALL_TRUNCATE || call->paths[0].text[0]))
			rc = decide_change(broker, call, paths);
		if (guarded)
			rc = control_guard_conclude(broker->options.guard, call, guarded, rc);
		if (rc == CALL_CONTINUE)
			rc = keep_held_call(&broker->options, call, NULL);
	} else if (located && plan_access(broker->options.plan, paths[0]) == PLAN_CLOSED) {
		log_denial(broker, call, action_op_names[FILE_READ], paths[0]);
	}
	free(paths[0]);
	free(paths[1]);
	return rc;
}

/* Returns the call's answer, after any review. The calling thread must serve no other call. */
static int decide_held(const struct broker *broker, struct trapped_call *call)
{
	struct buf refused = BUF_INIT;

	if (call->kind == CALL_EXEC)
		return exec_trap_decide(broker->options.exec_trap, call);
	if (call->kind != CALL_CONNECT)
		return decide_file(broker, call);
	int rc = connect_for(call, broker->options.sandbox, broker->options.plan, &refused);
	if (refused.len)
		log_denial(broker, call, "connect", refused.data);
	buf_release(&refused);
	return rc;
}

/* Past this many at once, calls fail. */
enum { MAX_HELD = 1024 };
enum { WAKE_AGAIN_NS = 1000000 };

/* Ends the receiver's wait. To wait in poll() would cost every trapped call a second call. */
#define WAKE_SIGNAL SIGRTMIN

struct held_call {
	struct broker *broker;
	struct trapped_call call;
};

static int refusal(const struct broker *broker, struct trapped_call *call)
{
	if (call->kind == CALL_EXEC)
		return exec_trap_abandon(broker->options.exec_trap, call);
	if (call->kind == CALL_CONNECT)
		return -EAGAIN;
	return broker->options.journal || broker->options.guard ? -EROFS : CALL_CONTINUE;
}

/* Root's capabilities stay out of it: the broker makes no device and opens no other user's file. */
static void *serve(void *arg)
{
	struct held_call *held_call = arg;
	struct trapped_call *call = &held_call->call;
	/* Nothing is performed for an exec, and only root may trace root's unconfined command. */
	bool may_serve =
		call->kind == CALL_EXEC || confine_drop_capabilities(false, ERROR_IGNORED) == 0;

	call_answer(call, may_serve ? decide_held(held_call->broker, call)
				    : refusal(held_call->broker, call));
	free(held_call);
	return NULL;
}

/* Takes the call on success. */
static bool hold(struct broker *broker, const struct trapped_call *call)
{
	struct held_call *held_call = mem_alloc(sizeof(*held_call));

	*held_call = (struct held_call){ broker, *call };
	if (worker_count_tasks(&broker->held) < MAX_HELD &&
	    worker_start_task(&broker->held, serve, held_call, ERROR_IGNORED) == 0)
		return true;
	free(held_call);
	return false;
}

/* Returns the call's answer, or 0 if it must be held. */
static int decide_at_once(struct broker *broker, struct trapped_call *call)
{
	struct call_target targets[2] = { CALL_TARGET_INIT, CALL_TARGET_INIT };

	if (call->kind == CALL_EXEC)
		return exec_trap_receive(broker->options.exec_trap, call);
	if (call->kind == CALL_CONNECT)
		return 0;
	if (call_opens_to_read(call))
		return broker->options.denial_log ? 0 : CALL_CONTINUE;
	int rc = fastpath_keeps_inside(&broker->fastpath, call, targets) &&
				 control_guard_passes(broker->options.guard, call, targets)
			 ? keep_call(&broker->options, call, targets)
			 : 0;
	call_target_release(&targets[0]);
	call_target_release(&targets[1]);
	return rc;
}

static void dispatch(struct broker *broker, struct trapped_call *call, int result)
{
	if (result == 0)
		result = decide_at_once(broker, call);
	if (result != 0 || !hold(broker, call))
		call_answer(call, result ? result : refusal(broker, call));
}

/* Until a call is received a signal can still fail it with EINTR, so nothing here may wait. */
static void *receive(void *arg)
{
	struct broker *broker = arg;
	struct pollfd listener = { .fd = broker->options.sandbox->listener };
	struct trapped_call call;
	int result;

	while (!broker->stopping) {
		if (call_receive(&call, listener.fd, &result) == 0)
			dispatch(broker, &call, result);
		else if (poll(&listener, 1, 0) > 0 && (listener.revents & (POLLHUP | POLLNVAL)))
			break;
	}
	worker_join_tasks(&broker->held);
	return NULL;
}

static void release(struct broker *broker)
{
	free(broker->fastpath.writable_mounts);
	free(broker->home);
	free(broker);
}

static void wake(int signal)
{
	(void)signal;
}

/* A signal that interrupted one of the broker's threads would fail a caller's system call. */
static int start_receiver(struct broker *broker, struct error *err)
{
	sigset_t all, before;

	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = wake }, NULL);
	sigfillset(&all);
	sigdelset(&all, WAKE_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(&broker->receiver, NULL, receive, broker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return code ? error_errno(err, "cannot start the broker") : 0;
}

struct broker *broker_start(const struct broker_options *options, struct error *err)
{
	struct broker *broker = mem_alloc(sizeof(*broker));
	char *home = path_home();

	broker->options = *options;
	broker->home = real_path_of(NULL, home);
	free(home);
	call_tune_listener(options->sandbox->listener);
	broker->fastpath.sandbox = options->sandbox;
	if (start_receiver(broker, err) == 0)
		return broker;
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
	release(broker);
}
