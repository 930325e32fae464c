#include "sandbox/inspector/hook/event.h"

const struct event_type event_types[] = {
	{ "SessionStart", EVENT_START },
	{ "SubagentStart", EVENT_START },
	{ "UserPromptSubmit", EVENT_PROMPT },
	{ "PreToolUse", EVENT_BEFORE_TOOL },
	{ "PermissionRequest", EVENT_PERMISSION },
	{ "PostToolUse", EVENT_AFTER_TOOL },
	{ "PostToolUseFailure", EVENT_AFTER_TOOL },
	{ "Stop", EVENT_STOP },
	{ 0 },
};

static bool is_named(const struct agent_tool *tool, const char *name)
{
	for (const char *at = tool->names; name && *at; at += strspn(at, " ")) {
		size_t len = strcspn(at, " *");

		if (strncmp(name, at, len) == 0 && (at[len] == '*' || !name[len]))
			return true;
		at += strcspn(at, " ");
	}
	return false;
}

const struct agent_tool *hook_format_tool(const struct hook_format *format, const char *name)
{
	const struct agent_tool *tool = format->tools;

	while (tool->names && !is_named(tool, name))
		tool++;
	return tool;
}

bool event_decides(enum event_kind kind)
{
	return kind == EVENT_BEFORE_TOOL || kind == EVENT_PERMISSION;
}

int event_init(struct event *event, const json_t *json, struct error *err)
{
	const char *turn = jsonx_get_text(json, "turn_id");

	*event = (struct event){
		.json = json,
		.name = jsonx_get_text(json, "hook_event_name"),
		.session = jsonx_get_text(json, "session_id"),
		.turn = turn ? turn : jsonx_get_text(json, "prompt_id"),
		.cwd = jsonx_get_text(json, "cwd"),
		.transcript = jsonx_get_text(json, "transcript_path"),
		.subagent = jsonx_get_text(json, "agent_id"),
		.tool = jsonx_get_text(json, "tool_name"),
		.call_id = jsonx_get_text(json, "tool_use_id"),
		.input = json_object_get(json, "tool_input"),
	};
	for (const struct event_type *type = event_types; type->name; type++)
		if (text_is(event->name, type->name))
			event->kind = type->kind;
	if (!event->name)
		return error_set(err, "the hook's input has no hook_event_name");
	if (!event->session)
		return error_set(err, "the hook's input has no session_id");
	if (event_decides(event->kind) && !event->tool)
		return error_set(err, "the hook's input has no tool_name");
	if (event_decides(event->kind) && !(event->cwd && event->cwd[0] == '/'))
		return error_set(err, "the hook's input has no absolute cwd");
	return 0;
}

void reply_release(struct reply *reply)
{
	buf_release(&reply->text);
	free(reply->notice);
	*reply = REPLY_INIT;
}

void reply_set_verdict(struct reply *reply, const struct verdict *verdict)
{
	reply_release(reply);
	reply->decision = verdict_allows(verdict) ? DECISION_ALLOW : DECISION_DENY;
	if (reply->decision == DECISION_ALLOW)
		return;
	reply->stop = verdict->interrupt;
	verdict_advise(verdict, &reply->text);
}

void reply_set_failure(struct reply *reply, const struct error *err)
{
	struct verdict verdict = { 0 };

	verdict_fail(&verdict, "%s", err->text);
	reply_set_verdict(reply, &verdict);
}

static void add_tool_decision(json_t *specific, const struct reply *reply,
			      const struct hook_format *format)
{
	if (reply->decision == DECISION_DENY) {
		jsonx_set_text(specific, "permissionDecision", "deny");
		jsonx_set_text(specific, "permissionDecisionReason", buf_text(&reply->text));
	}
	if (reply->decision == DECISION_ALLOW && format->takes_plain_allow)
		jsonx_set_text(specific, "permissionDecision", "allow");
}

static json_t *permission_decision(const struct reply *reply, bool stop)
{
	bool allowed = reply->decision == DECISION_ALLOW;

	return json_pack("{ssso*so*}", "behavior", allowed ? "allow" : "deny", "message",
			 allowed ? NULL : jsonx_text(buf_text(&reply->text)), "interrupt",
			 stop ? json_true() : NULL);
}

json_t *reply_to_json(const struct reply *reply, const struct event *event,
		      const struct hook_format *format)
{
	json_t *json = json_object(), *specific = json_object();
	const char *text = reply->text.len ? reply->text.data : NULL;
	bool stop = reply->stop && format->takes_stop;

	switch (event->kind) {
	case EVENT_BEFORE_TOOL:
		add_tool_decision(specific, reply, format);
		break;
	case EVENT_PERMISSION:
		if (reply->decision != DECISION_REVIEW)
			json_object_set_new(specific, "decision", permission_decision(reply, stop));
		break;
	case EVENT_START:
	case EVENT_PROMPT:
	case EVENT_AFTER_TOOL:
		jsonx_set_text(specific, "additionalContext", text);
		break;
	case EVENT_STOP:
		/* Keeping the turn open is the only way to be heard at its end. */
		jsonx_set_text(json, "decision", text ? "block" : NULL);
		jsonx_set_text(json, "reason", text);
		break;
	case EVENT_OTHER:
		break;
	}
	if (json_object_size(specific)) {
		jsonx_set_text(specific, "hookEventName", event->name);
		json_object_set(json, "hookSpecificOutput", specific);
	}
	jsonx_set_text(json, "systemMessage", reply->notice);
	if (stop && event->kind != EVENT_PERMISSION) {
		json_object_set_new(json, "continue", json_false());
		jsonx_set_text(json, "stopReason", text ? text : "approvd ended this turn.");
	}
	json_decref(specific);
	return json;
}

void reply_withdraw_allow(json_t *output)
{
	json_t *specific = json_object_get(output, "hookSpecificOutput");
	bool allows = text_is(jsonx_get_text(specific, "permissionDecision"), "allow");

	/* A changed input counts only with a decision. */
	if (allows && json_object_get(specific, "updatedInput"))
		jsonx_set_text(specific, "permissionDecision", "ask");
	else if (allows ||
		 text_is(jsonx_get_text(json_object_get(specific, "decision"), "behavior"),
			 "allow"))
		json_object_del(output, "hookSpecificOutput");
}
