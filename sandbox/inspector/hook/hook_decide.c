/*
 * Decides a tool call under `run`. The kernel holds what crosses the boundary, so only what it
 * cannot judge is reviewed.
 */
#include "sandbox/inspector/evidence/push_evidence.h"
#include "sandbox/inspector/hook/ask_rules.h"
#include "sandbox/inspector/hook/hook_call.h"
#include "sandbox/inspector/phrase.h"
#include "sandbox/inspector/undo/free_delete.h"

/* Returns whether the call is allowed. confined: it stays inside, but for its grants. */
static bool review(struct hook_call *call, bool confined)
{
	json_t *evidence = ask_rules_describe(&call->tool, &call->event, call->asked);

	json_object_update(evidence, call->tool.evidence);
	message_add_json(&call->out, call->tool.action.json);
	message_add_json(&call->out, evidence);
	json_decref(evidence);
	message_add_text(&call->out, call->tool.justification);
	message_add_int(&call->out, call->tool.category);
	message_add_int(&call->out, confined);
	message_add_json(&call->out, call->grants);
	return hook_call_ask(call, HOOK_REVIEW);
}

/* An interrupted turn's calls go to the reviewer, which alone knows what a person has approved. */
static bool pass(struct hook_call *call)
{
	return (!call->interrupted && !call->asked) || review(call, true);
}

static bool rules_pass(struct hook_call *call)
{
	const struct inspector *inspector = call->inspector;
	enum decision decision =
		tool_call_judge(&call->tool, inspector->policy, &inspector->plan.workspace);

	return (decision == DECISION_ALLOW && !call->asked) ||
	       (decision == DECISION_REVIEW && config_is_unchecked(&inspector->config));
}

bool inspector_can_escalate(const struct inspector *inspector)
{
	return inspector->plan.confined && inspector->config.asks[CATEGORY_SANDBOX_APPROVAL] &&
	       inspector->config.network.mode != NETWORK_BLOCKED;
}

/* A rule's question about a lifted program is put once, with what the program is given. */
static bool leaves_to_lift(struct hook_call *call, const struct script *script)
{
	const struct inspector *inspector = call->inspector;

	return inspector->plan.trap_writes && !call->asked && later_review_of_lifted(script) &&
	       !config_distrusts(&inspector->config, inspector->plan.cwd) &&
	       tool_call_judge(&call->tool, inspector->policy, &inspector->plan.workspace) ==
		       DECISION_REVIEW;
}

static bool allows_command(struct hook_call *call)
{
	const struct inspector *inspector = call->inspector;
	bool may_escalate = inspector_can_escalate(inspector) && !call->interrupted, allowed;
	struct script script;

	script_init_action(&script, &call->tool.action, &inspector->config.wrappers);
	call->tool.deletes_are_free = free_delete_covers(inspector, &call->tool.action);
	if (may_escalate && later_review_of_escalation(&script, inspector->program)) {
		allowed = call->escalates = true;
	} else if (may_escalate && leaves_to_lift(call, &script)) {
		allowed = true;
	} else if (!rules_pass(call)) {
		tool_paths_add_named(&script, &call->view, call->grants);
		if (!call->tool.evidence)
			call->tool.evidence = json_object();
		push_expected_add(&script, &call->view, call->tool.evidence, call->grants);
		allowed = review(call, inspector->plan.confined);
	} else {
		allowed = endpoint_match_spares(inspector, &call->tool) ? pass(call)
									: review(call, true);
	}
	script_release(&script);
	return allowed;
}

/* The broker would hold the write too, but would show the reviewer a path without its content. */
static bool allows_edit(struct hook_call *call)
{
	const struct strlist *paths = &call->tool.paths;

	for (size_t i = 0; i < paths->count; i++)
		if (plan_access(&call->inspector->plan, paths->items[i]) != PLAN_WRITE)
			json_array_append_new(call->grants,
					      json_pack("{ssssso}", "kind", "file", "op", "write",
							"path", jsonx_text(paths->items[i])));
	return !rules_pass(call) || json_array_size(call->grants) ? review(call, true) : pass(call);
}

static bool allows_external(struct hook_call *call)
{
	if (rules_pass(call) && config_is_unchecked(&call->inspector->config))
		return call->inspector->config.endpoint ? review(call, true) : pass(call);
	if (call->tool.connection)
		json_array_append(call->grants, call->tool.connection);
	return review(call, false);
}

static bool allows(struct hook_call *call)
{
	const struct tool_call *tool = &call->tool;

	/* The kernel would refuse it too, but with no reason. */
	for (size_t i = 0; i < tool->paths.count; i++) {
		if (plan_access(&call->inspector->plan, tool->paths.items[i]) == PLAN_CLOSED) {
			message_add_json(&call->out, tool->action.json);
			return hook_call_ask(call, HOOK_REFUSE_CLOSED);
		}
	}
	/* There a container is the boundary, and no write or connection is held. */
	if (call->inspector->config.backend == BACKEND_EXTERNAL && tool->class != TOOL_INTERNAL)
		return allows_external(call);
	switch (tool->class) {
	case TOOL_SHELL:
		return allows_command(call);
	case TOOL_EDIT:
	case TOOL_PATCH:
		return allows_edit(call);
	case TOOL_READ:
		return tool->evidence ? review(call, true) : pass(call);
	case TOOL_INTERNAL:
		return pass(call);
	case TOOL_EXTERNAL:
	case TOOL_FETCH:
	case TOOL_TERMINAL:
	case TOOL_PERMISSIONS:
	case TOOL_QUESTION:
		break;
	}
	return allows_external(call);
}

/* Returns whether the call is to escalate. Its one review is then told that the agent asks. */
static bool leave_to_escalation(struct hook_call *call, const char *id)
{
	json_t *evidence = ask_rules_describe(&call->tool, &call->event, true);

	pthread_mutex_lock(&call->inspector->lock);
	bool escalates =
		ask_rules_leave_evidence(call->inspector->asked, &call->conversation, id, evidence);
	pthread_mutex_unlock(&call->inspector->lock);
	json_decref(evidence);
	return escalates;
}

static void begin_call(struct hook_call *call, const char *id)
{
	const struct tool_call *tool = &call->tool;

	if (hook_format_tool(call->conversation.format, call->event.tool)->class == TOOL_INTERNAL)
		return;
	/* While a call without a command is open, the agent's own writes count as the call's. */
	if (!tool->action.shell && !json_array_size(call->grants) && tool->class != TOOL_EXTERNAL)
		return;
	message_add_text(&call->out, id);
	message_add_text(&call->out, tool->action.shell);
	message_add_text(&call->out, tool->action.cwd);
	message_add_int(&call->out, tool->deletes_are_free);
	hook_call_ask(call, HOOK_BEGIN_CALL);
}

static bool allows_before_tool(struct hook_call *call)
{
	const char *id = call->event.call_id;

	if (!allows(call))
		return false;
	pthread_mutex_lock(&call->inspector->lock);
	tool_call_note_allowed(&call->tool, &call->conversation, &call->event);
	conversation_note(&call->conversation, "judged", id, call->judged ? "" : NULL);
	ask_rules_note_escalation(&call->conversation, id, call->escalates);
	pthread_mutex_unlock(&call->inspector->lock);
	if (call->asked)
		leave_to_escalation(call, id);
	begin_call(call, id);
	return true;
}

/* The request follows an allow. It is reviewed only if a rule asks, and nobody has judged it. */
static bool allows_request(struct hook_call *call)
{
	char *id = NULL;

	pthread_mutex_lock(&call->inspector->lock);
	bool allowed =
		tool_call_take_allowed(&call->tool, &call->conversation, &id) && !call->interrupted;
	bool judged = conversation_recall(&call->conversation, "judged", id);
	pthread_mutex_unlock(&call->inspector->lock);
	if (!allowed) {
		allowed = allows(call);
	} else if (call->asked && !judged && !leave_to_escalation(call, id)) {
		/* The call starts afresh, with what this review grants. */
		message_add_text(&call->out, id);
		hook_call_ask(call, HOOK_END_CALL);
		if ((allowed = allows(call)))
			begin_call(call, id);
	}
	free(id);
	return allowed;
}

static void name_step(struct hook_call *call)
{
	if (call->event.kind != EVENT_BEFORE_TOOL || call->tool.class == TOOL_READ ||
	    call->tool.class == TOOL_INTERNAL)
		return;
	char *phrase = phrase_of_step(&call->tool.action);
	message_add_text(&call->out, phrase);
	hook_call_ask(call, HOOK_NAME_STEP);
	free(phrase);
}

void hook_call_decide(struct hook_call *call)
{
	const struct event *event = &call->event;
	struct error err;

	pthread_mutex_lock(&call->inspector->lock);
	int rc = tool_call_init(&call->tool, &call->conversation, event, &err);
	pthread_mutex_unlock(&call->inspector->lock);
	if (rc < 0)
		reply_set_failure(&call->reply, &err);
	if (rc < 0 || call->tool.class == TOOL_QUESTION)
		return;
	tool_call_find_secrets(&call->tool, event, &call->inspector->config, &call->view);
	name_step(call);
	bool held = tool_call_is_held_by_plan(&call->tool, event);
	call->asked = !held && !config_is_unchecked(&call->inspector->config) &&
		      ask_rules_apply(&call->tool, event, call->conversation.format);
	if (!(event->kind == EVENT_BEFORE_TOOL ? allows_before_tool : allows_request)(call))
		call->reply.decision = DECISION_DENY;
	else if (held)
		reply_release(&call->reply);
	else
		call->reply.decision = DECISION_ALLOW;
}
