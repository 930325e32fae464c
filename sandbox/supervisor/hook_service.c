/*
 * The supervisor's end of an agent's hook. An event may hold anything, so it goes
 * to the inspector unread, and this does for the inspector the few things that take authority.
 */
#include "sandbox/supervisor/control.h"

#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/inspector_client.h"

/* One call of the hook. */
struct hook_exchange {
	const struct control_options *run;
	int caller;
	struct running_agent *agent;
	size_t step;          /* the journal's number for its tool call, or 0 */
	struct message asked; /* by the inspector */
	json_t *grants;       /* the actions that this call's review named and allowed, or NULL */

	/* The answer to what was asked. */
	bool granted;
	bool stop;
	bool judged; /* the last review was a model's or a person's */
	struct buf text;
};

/* It is granted if the user spoke. */
static int add_entries(struct hook_exchange *exchange, struct error *err)
{
	return ask_add_entries(exchange->run->ask, &exchange->asked, &exchange->granted, err);
}

static bool crosses_boundary(const struct plan *plan, const json_t *grants)
{
	for (size_t i = 0; i < json_array_size(grants); i++) {
		const char *path = jsonx_get_text(json_array_get(grants, i), "path");
		char *plain = path && path[0] == '/' ? path_resolve(NULL, path) : NULL;
		bool crosses = !plain || plan_access(plan, plain) != PLAN_WRITE;

		free(plain);
		if (crosses)
			return true;
	}
	return false;
}

/* An action with a grant across the boundary is not confined, and routine work earns no grant. */
static int review(struct hook_exchange *exchange, struct error *err)
{
	struct ask_request request = { .tells_agent = true,
				       .advice = &exchange->text,
				       .turn = exchange->agent->turn,
				       .caller = &exchange->caller };
	struct message *asked = &exchange->asked;
	struct verdict verdict;

	request.step = exchange->step;
	request.action = message_take_json(asked);
	request.evidence = message_take_json(asked);
	request.justification = message_take_text(asked);
	request.category = (enum category)message_take_int(asked, 0, CATEGORY_COUNT - 1);
	request.confined = message_take_flag(asked);
	json_t *grants = message_take_json(asked);
	request.grants = grants;
	request.runs_inside = request.confined;
	request.confined &= !crosses_boundary(exchange->run->plan, grants);
	int rc = message_check(asked, err);
	if (rc == 0) {
		ask_review(exchange->run->ask, &request, &verdict);
		exchange->granted = verdict_allows(&verdict);
		exchange->stop = verdict.interrupt;
		exchange->judged =
			verdict.decider == DECIDER_MODEL || verdict.decider == DECIDER_HUMAN;
		if (exchange->granted && verdict.decider != DECIDER_ROUTINE && !exchange->grants)
			exchange->grants = json_incref(grants);
	}
	json_decref(request.action);
	json_decref(request.evidence);
	json_decref(grants);
	return rc;
}

static int take_refusals(struct hook_exchange *exchange, struct error *err)
{
	ask_get_turn(exchange->run->ask, exchange->agent->turn, &exchange->text);
	return message_check(&exchange->asked, err);
}

static int refuse_closed(struct hook_exchange *exchange, struct error *err)
{
	json_t *action = message_take_json(&exchange->asked);

	ask_note_refusal(exchange->run->ask, action, exchange->agent->turn,
			 "The path is closed, and no verdict opens it.");
	json_decref(action);
	return take_refusals(exchange, err);
}

static int begin_call(struct hook_exchange *exchange, struct error *err)
{
	const char *id = message_take_text(&exchange->asked);
	const char *shell = message_take_text(&exchange->asked);
	const char *cwd = message_take_text(&exchange->asked);
	const bool deletes_freely = message_take_flag(&exchange->asked);

	if (message_check(&exchange->asked, err) < 0)
		return -1;
	commands_begin_call(exchange->run->commands, exchange->agent, id, shell, cwd,
			    exchange->grants, exchange->step, deletes_freely);
	return 0;
}

static int name_step(struct hook_exchange *exchange, struct error *err)
{
	if (ask_mask(exchange->run->ask, false, &exchange->asked, err) < 0)
		return -1;
	const char *label = message_take_text(&exchange->asked);

	if (message_check(&exchange->asked, err) < 0)
		return -1;
	exchange->step = commands_number_call(exchange->run->commands, exchange->agent, label);
	return 0;
}

static int end_call(struct hook_exchange *exchange, struct error *err)
{
	commands_end_call(exchange->run->commands, exchange->agent,
			  message_take_text(&exchange->asked));
	return message_check(&exchange->asked, err);
}

/* All that the inspector can have the supervisor do. */
static int (*const operations[HOOK_DONE])(struct hook_exchange *, struct error *) = {
	[HOOK_NAME_STEP] = name_step,
	[HOOK_ADD_ENTRIES] = add_entries,
	[HOOK_REVIEW] = review,
	[HOOK_REFUSE_CLOSED] = refuse_closed,
	[HOOK_BEGIN_CALL] = begin_call,
	[HOOK_END_CALL] = end_call,
	[HOOK_TAKE_REFUSALS] = take_refusals,
};

/* The inspector holds its conversation until entries are answered, so they go on after that. */
static int perform(struct hook_exchange *exchange, struct helper_call *call, struct error *err)
{
	uint32_t kind = exchange->asked.kind;
	struct message answer = { .kind = HOOK_ANSWER };

	exchange->granted = exchange->stop = false;
	buf_set_len(&exchange->text, 0);
	if (kind >= COUNT_OF(operations) || !operations[kind])
		return error_set(err, "the inspector asked for what it may not");
	if (operations[kind](exchange, err) < 0)
		return -1;
	message_add_int(&answer, exchange->granted);
	message_add_int(&answer, exchange->stop);
	message_add_int(&answer,
			!ask_get_turn(exchange->run->ask, exchange->agent->turn, NULL).goes_on);
	message_add_int(&answer, exchange->judged);
	message_add_text(&answer, buf_text(&exchange->text));
	int rc = helper_send(call, &answer, err);
	message_release(&answer);
	if (kind == HOOK_ADD_ENTRIES)
		ask_send_due_entries(exchange->run->ask);
	return rc;
}

int hook_service_handle(struct control_request *request, struct error *err)
{
	struct hook_exchange exchange = { .run = request->run,
					  .caller = request->connection,
					  .agent = commands_find_agent(
						  request->run->commands, request->peer,
						  request->run->plan->trap_execs) };

	request->reply.kind = CONTROL_NOT_HOOK;
	if (!exchange.agent)
		return 0;
	const struct ask_turn turn = ask_get_turn(request->run->ask, exchange.agent->turn, NULL);
	struct helper_call call;

	exchange.agent->heard = true;
	request->message.kind = INSPECT_HOOK;
	message_add_int(&request->message, !turn.goes_on);
	message_add_int(&request->message, turn.attended);
	int rc = helper_connect(&call, exchange.run->inspector->helper, err);
	if (rc == 0)
		rc = helper_send(&call, &request->message, err);
	while (rc == 0 && (rc = helper_receive(&call, &exchange.asked, err)) == 0 &&
	       exchange.asked.kind != HOOK_DONE)
		rc = perform(&exchange, &call, err);
	if (rc == 0) {
		request->reply.kind = CONTROL_HOOK_OUTPUT;
		message_add_text(&request->reply, message_take_text(&exchange.asked));
	}
	helper_disconnect(&call);
	message_release(&exchange.asked);
	buf_release(&exchange.text);
	json_decref(exchange.grants);
	running_agent_drop(exchange.agent);
	return rc;
}
