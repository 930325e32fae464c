#include "sandbox/inspector/hook/run_hook.h"

#include "policy/base/mem.h"
#include "policy/entry.h"
#include "sandbox/inspector/hook/allow_memo.h"
#include "sandbox/inspector/hook/tool_decide.h"

/* One call of the hook. */
struct hook_call {
	struct run_hook *hook;
	struct conversation conversation;
	struct event event;
	struct reply reply;

	int supervisor;
	struct message out;  /* the next request to it */
	bool interrupted;    /* as it last said */
	struct error *error; /* filled once failed is set, after which nothing is sent or granted */
	bool failed;
};

/* Sends call->out and returns whether it was granted. The answer's text joins the reply's. */
static bool ask_supervisor(struct hook_call *call, enum inspector_message kind)
{
	struct message *message = &call->out;
	bool granted = false;

	message->kind = kind;
	call->failed = call->failed || message_send(call->supervisor, message, call->error) < 0 ||
		       message_receive(call->supervisor, message, call->error) < 0;
	if (!call->failed) {
		granted = message_take_flag(message);
		call->reply.stop |= message_take_flag(message);
		call->interrupted = message_take_flag(message);
		buf_add_text(&call->reply.text, message_take_text(message));
	}
	message_release(message);
	return granted;
}

static bool review(struct hook_call *call, const struct tool_call *tool,
		   const struct tool_decision *needs)
{
	message_add_json(&call->out, tool->action.json);
	if (needs->decision == DECISION_DENY)
		return ask_supervisor(call, HOOK_REFUSE_CLOSED);
	message_add_json(&call->out, tool->evidence);
	message_add_text(&call->out, tool->justification);
	message_add_int(&call->out, tool->category);
	message_add_int(&call->out, needs->confined);
	message_add_json(&call->out, needs->grants);
	return ask_supervisor(call, HOOK_REVIEW);
}

static void begin_call(struct hook_call *call, const struct tool_call *tool, bool has_grants)
{
	pthread_mutex_lock(&call->hook->lock);
	allow_memo_note(tool, &call->conversation, &call->event, call->reply.command);
	pthread_mutex_unlock(&call->hook->lock);
	/* While a call without a command is open, the agent's own writes count as the call's. */
	if (!tool->action.shell && !has_grants && tool->class != TOOL_EXTERNAL)
		return;
	message_add_text(&call->out, call->event.call_id);
	message_add_text(&call->out, tool->action.shell);
	message_add_text(&call->out, tool->action.cwd);
	ask_supervisor(call, HOOK_BEGIN_CALL);
}

static void decide(struct hook_call *call, struct tool_call *tool)
{
	struct tool_decision needs = tool_decide(call->hook, &call->event, tool, call->interrupted);
	bool allowed = needs.decision == DECISION_ALLOW || review(call, tool, &needs);

	call->reply.command = needs.command;
	call->reply.decision = allowed ? DECISION_ALLOW : DECISION_DENY;
	if (allowed && call->event.kind == EVENT_BEFORE_TOOL)
		begin_call(call, tool, json_array_size(needs.grants));
	json_decref(needs.grants);
}

static void answer_tool_call(struct hook_call *call)
{
	struct tool_call tool;
	struct error err;
	bool remembered;
	int rc;

	pthread_mutex_lock(&call->hook->lock);
	rc = tool_call_init(&tool, &call->conversation, &call->event, &err);
	remembered = rc == 0 && call->event.kind == EVENT_PERMISSION &&
		     allow_memo_use(&tool, &call->conversation);
	pthread_mutex_unlock(&call->hook->lock);
	if (rc < 0)
		reply_set_failure(&call->reply, &err);
	else if (remembered && !call->interrupted)
		call->reply.decision = DECISION_ALLOW;
	else if (tool.class != TOOL_QUESTION)
		decide(call, &tool);
	if (call->reply.decision == DECISION_ALLOW &&
	    tool_call_is_held_by_plan(&tool, &call->event))
		reply_release(&call->reply);
	tool_call_release(&tool);
}

static void explain_sandbox(struct hook_call *call)
{
	if (tool_decide_can_escalate(call->hook) && call->hook->plan->trap_writes)
		buf_printf(
			&call->reply.text,
			"You run in approvd's sandbox: a write outside the workspace or a network "
			"connection waits for a review, and then goes on or is refused with a "
			"reason. To run a command that needs credentials or host sockets (ssh, gh, "
			"docker, signing), use: %s escalate --why REASON --shell 'COMMAND'. "
			"Keep tests and builds out of that command: they run inside.",
			call->hook->program);
	else if (call->hook->plan->confined)
		buf_add_text(
			&call->reply.text,
			"You run in approvd's sandbox, which may refuse a write (\"Read-only file "
			"system\"), a connection or the reading of credentials. Do not work around "
			"that: tell the user what you need.");
}

/* A full-screen agent hides approvd's own lines until it ends, so the user is told through it. */
static void notify(struct hook_call *call, const char *text)
{
	if (!call->hook->unattended && !call->reply.notice)
		call->reply.notice = mem_strdup(text);
}

static void tell_refusals(struct hook_call *call)
{
	ask_supervisor(call, HOOK_TAKE_REFUSALS);
	if (call->reply.text.len)
		notify(call, call->reply.text.data);
	call->reply.stop = call->event.kind == EVENT_AFTER_TOOL && call->interrupted;
}

static void end_call(struct hook_call *call, const char *id)
{
	message_add_text(&call->out, id);
	ask_supervisor(call, HOOK_END_CALL);
}

static void answer(struct hook_call *call)
{
	const json_t *json = call->event.json;

	switch (call->event.kind) {
	case EVENT_START:
		explain_sandbox(call);
		break;
	case EVENT_BEFORE_TOOL:
	case EVENT_PERMISSION:
		answer_tool_call(call);
		break;
	case EVENT_AFTER_TOOL:
		if (call->event.call_id)
			end_call(call, call->event.call_id);
		tell_refusals(call);
		break;
	case EVENT_PROMPT:
		tell_refusals(call);
		break;
	case EVENT_STOP:
		if (!json_array_size(json_object_get(json, "background_tasks")))
			end_call(call, NULL);
		if (!doc_get_flag(json, "stop_hook_active") && !call->interrupted)
			tell_refusals(call);
		break;
	case EVENT_OTHER:
		break;
	}
}

/* Returns whether the supervisor saw the user say one of them. */
static bool send_entries(struct hook_call *call)
{
	const json_t *entries = call->conversation.entries;
	json_t *entry;
	size_t i;

	message_add_int(&call->out, (int64_t)json_array_size(entries));
	json_array_foreach (entries, i, entry) {
		message_add_int(&call->out, entry_role(entry));
		message_add_text(&call->out, doc_get_text(entry, "text"));
		message_add_text(&call->out, doc_get_text(entry, "id"));
		message_add_int(&call->out, doc_get_int(entry, "claim"));
		message_add_text(&call->out, doc_get_text(entry, "claimed"));
	}
	return ask_supervisor(call, HOOK_ADD_ENTRIES);
}

/*
 * False for a hook that the user has installed, when the injected one reports the same event. The
 * lock lasts until the supervisor has the entries, so that no other call's review goes without
 * them.
 */
static bool enter_event(struct hook_call *call, bool injected, int transcript)
{
	const struct hook_format *format = call->conversation.format;
	struct run_hook *hook = call->hook;
	bool counts;

	pthread_mutex_lock(&hook->lock);
	if (injected && !hook->injected)
		hook->injected = format;
	counts = injected || hook->injected != format;
	if (counts) {
		conversation_add_event(&call->conversation, &call->event, transcript);
		if (!send_entries(call) && conversation_is_typed_prompt(&call->event))
			notify(call,
			       "approvd did not see this prompt typed, so it authorises nothing "
			       "and starts no new turn. Type or paste it if it should.");
	}
	pthread_mutex_unlock(&hook->lock);
	return counts;
}

static int finish(struct hook_call *call)
{
	json_t *output = reply_to_json(&call->reply, &call->event, call->conversation.format);

	call->out.kind = HOOK_DONE;
	message_add_json(&call->out, output);
	json_decref(output);
	return call->failed ? -1 : message_send(call->supervisor, &call->out, call->error);
}

int run_hook_answer(struct run_hook *hook, struct message *request, int supervisor,
		    struct error *err)
{
	const struct hook_format *format = hook->find_format(message_take_text(request));
	bool injected = message_take_flag(request);
	json_t *event = message_take_json(request);
	struct hook_call call = {
		.hook = hook,
		.conversation = { format, .supervised = true, hook->state, json_array() },
		.reply = REPLY_INIT,
		.supervisor = supervisor,
		.interrupted = message_take_flag(request),
		.error = err,
	};
	int rc = message_check(request, err);

	if (rc == 0 && !format)
		rc = error_set(err, "the hook names no known agent");
	if (rc == 0 && (rc = event_init(&call.event, event, err)) == 0) {
		if (enter_event(&call, injected, request->fd_count ? request->fds[0] : -1))
			answer(&call);
		rc = finish(&call);
	}
	message_release(&call.out);
	reply_release(&call.reply);
	json_decref(call.conversation.entries);
	json_decref(event);
	return rc;
}
