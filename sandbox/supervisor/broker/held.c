#include "sandbox/supervisor/broker/held.h"

#include "policy/base/path.h"
#include "policy/base/real_path.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/broker/connect.h"
#include "sandbox/supervisor/broker/perform.h"
#include "sandbox/supervisor/broker/request.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/process.h"

#include <errno.h>

/* A call has at most two needs; the rest is room for files that change under a review. */
enum { MAX_REVIEWS = 4 };
/* A result that is no answer yet. */
enum { NEEDS_REVIEW = CALL_ANSWERED + 1 };

static void log_denial(const struct held_context *context, const struct call *call, const char *op,
		       const char *target)
{
	const struct broker_options *options = &context->options;
	struct process process;

	if (!options->ask && options->on_denial && process_read(&process, call->thread) == 0)
		options->on_denial(options->arg, op, target, process.name);
}

/* The descriptors that are acted through are pinned after the last review, under the lock. */
static int cross(const struct permit *permit, const struct call *call, char *const *paths,
		 bool may_ask)
{
	for (int reviews = 0;;) {
		enum decision decision = DECISION_DENY;
		struct crossing crossing;
		const struct need *lack = NULL;
		int rc = crossing_init(&crossing, call, paths, permit->view, permit->plan);

		if (rc == 0)
			lack = permit_find_lack(permit, &crossing);
		if (lack && (reviews == MAX_REVIEWS || permit_was_refused(permit, lack))) {
			rc = -EROFS;
		} else if (lack && may_ask) {
			decision = request_review(permit, &crossing, lack);
			rc = -EROFS;
		} else if (lack) {
			rc = NEEDS_REVIEW;
		} else if (rc == 0 && (rc = perform(&crossing, permit->command->grants)) == 0) {
			permit_follow_move(permit, &crossing);
		}
		crossing_release(&crossing);
		if (decision == DECISION_DENY)
			return rc;
		reviews += decision == DECISION_ALLOW;
	}
}

static int cross_as_command(const struct held_context *context, const struct call *call,
			    char *const *paths, bool may_ask)
{
	const struct broker_options *options = &context->options;
	struct command command;
	const struct permit permit = { options->plan, &context->view, context->home, options->ask,
				       &command };
	struct error err;
	int rc = CALL_CONTINUE;

	if ((may_ask ? commands_find : commands_find_grants)(options->commands, call->thread,
							     &command, &err) < 0)
		return -EROFS;
	/* What an agent tries by itself, outside any tool call, meets the mounts unreviewed. */
	if (!command.agents_own) {
		grants_lock(command.grants);
		rc = cross(&permit, call, paths, may_ask);
		grants_unlock(command.grants);
	}
	command_release(&command);
	return rc;
}

/* A first look, which takes no lock: most calls that come here need no command's grants. */
static int decide_change(const struct held_context *context, const struct call *call,
			 char *const *paths)
{
	struct crossing crossing;
	int rc = crossing_init(&crossing, call, paths, &context->view, context->options.plan);

	if (crossing.closed && call->kind != CALL_ACCESS)
		log_denial(context, call, action_op_name(FILE_WRITE), crossing.closed);
	for (size_t i = 0; rc == 0 && i < crossing.need_count; i++)
		log_denial(context, call, action_op_name(crossing.needs[i].op),
			   crossing.needs[i].place->path);
	crossing_release(&crossing);
	if (rc != 0 || !context->options.ask)
		return rc ? rc : CALL_CONTINUE;
	/* Only a record needs the arguments, and cp may have as many of them as it makes calls. */
	rc = cross_as_command(context, call, paths, false);
	return rc == NEEDS_REVIEW ? cross_as_command(context, call, paths, true) : rc;
}

/* Nothing resolves within a closed folder, so there the path is taken as it is spelled. */
static char *locate(const struct held_context *context, const struct call *call, size_t index)
{
	const struct call_path *given = &call->paths[index];
	char *text = view_spell(call, given), *path;

	if (!text)
		return NULL;
	path = real_path_in_root(context->view.root, text,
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

static int decide_file(const struct held_context *context, const struct call *call)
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
		log_denial(context, call, action_op_name(FILE_READ), paths[0]);
	free(paths[0]);
	free(paths[1]);
	return rc;
}

int held_decide(const struct held_context *context, const struct call *call)
{
	struct buf refused = BUF_INIT;
	int rc;

	if (call->kind != CALL_CONNECT)
		return decide_file(context, call);
	rc = connect_for(call, context->options.sandbox, &context->view, context->options.plan,
			 &refused);
	if (refused.len)
		log_denial(context, call, "connect", refused.data);
	buf_release(&refused);
	return rc;
}
