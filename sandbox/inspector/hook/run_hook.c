/*
 * Answers an agent's hook under `run`. Whatever it is sent is evidence: any process inside can call
 * the hook.
 */
#include "policy/entry.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/hook/hook_call.h"

bool hook_call_ask(struct hook_call *call, enum inspector_message kind)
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
		call->judged |= message_take_flag(message);
		buf_add_text(&call->reply.text, message_take_text(message));
	}
	message_release(message);
	return granted;
}

static void explain_sandbox(struct hook_call *call)
{
	if (inspector_can_escalate(call->inspector) && call->inspector->plan.trap_writes)
		buf_printf(
			&call->reply.text,
			"You run in approvd's sandbox: a write outside the workspace or a network "
			"connection waits for a review, and then goes on or is refused with a "
			"reason. Run git, gh, ssh, docker, kubectl and cloud clients as usual: "
			"they "
			"get the user's login after a review. Only if a command still fails for "
			"want of credentials or a host socket, use: %s escalate --why REASON "
			"--shell 'COMMAND', with no tests or builds in it.",
			call->inspector->program);
	else if (call->inspector->plan.confined)
		buf_add_text(
			&call->reply.text,
			"You run in approvd's sandbox, which may refuse a write (\"Read-only file "
			"system\"), a connection or the reading of credentials. Do not work around "
			"that: tell the user what you need.");
}

/* A full-screen agent hides approvd's own lines until it ends, so the user is told through it. */
static void notify(struct hook_call *call, const char *text)
{
	if (call->attended && !call->reply.notice)
		call->reply.notice = mem_strdup(text);
}

static void tell_refusals(struct hook_call *call)
{
	hook_call_ask(call, HOOK_TAKE_REFUSALS);
	if (call->reply.text.len)
		notify(call, call->reply.text.data);
	call->reply.stop = call->event.kind == EVENT_AFTER_TOOL && call->interrupted;
}

static void end_call(struct hook_call *call, const char *id)
{
	message_add_text(&call->out, id);
	hook_call_ask(call, HOOK_END_CALL);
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
		hook_call_decide(call);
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
		if (!jsonx_get_flag(json, "stop_hook_active") && !call->interrupted)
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
		message_add_text(&call->out, jsonx_get_text(entry, "text"));
		message_add_text(&call->out, jsonx_get_text(entry, "id"));
		message_add_int(&call->out, jsonx_get_int(entry, "claim"));
		message_add_text(&call->out, jsonx_get_text(entry, "claimed"));
	}
	json_t *secrets = inspector_list_secrets(call->inspector, NULL);
	message_add_json(&call->out, secrets);
	json_decref(secrets);
	return hook_call_ask(call, HOOK_ADD_ENTRIES);
}

/* A new reference. Call it with the lock held. */
static json_t *find_state(struct inspector *inspector, const char *agent, const char *session)
{
	char *key = mem_printf("%s %.200s", agent, session ? session : "");
	json_t *states = inspector->states, *state = json_incref(json_object_get(states, key));

	if (!state)
		state = json_object();
	json_object_del(states, key);
	if (json_object_size(states) == INSPECTOR_MAX_CONVERSATIONS)
		json_object_del(states, json_object_iter_key(json_object_iter(states)));
	json_object_set_nocheck(states, key, state);
	free(key);
	return state;
}

/*
 * False for a hook that the user has installed, when the injected one reports the same event. The
 * lock lasts until the supervisor has the entries, so that no other call's review goes without
 * them.
 */
static bool enter_event(struct hook_call *call, bool injected, int transcript)
{
	const struct hook_format *format = call->conversation.format;
	struct inspector *inspector = call->inspector;

	pthread_mutex_lock(&inspector->lock);
	if (injected)
		strlist_add_once(&inspector->injected, format->name);
	bool counts = injected || !strlist_has(&inspector->injected, format->name);
	call->conversation.state = find_state(inspector, format->name, call->event.session);
	if (counts) {
		conversation_add_event(&call->conversation, &call->event, transcript);
		if (!send_entries(call) && conversation_is_typed_prompt(&call->event))
			notify(call,
			       "approvd did not see this prompt typed, so it authorises nothing "
			       "and starts no new turn. Type or paste it if it should.");
	}
	pthread_mutex_unlock(&inspector->lock);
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

int run_hook_answer(struct inspector *inspector, struct message *request, int supervisor,
		    struct error *err)
{
	const struct hook_format *format = inspector->find_format(message_take_text(request));
	bool injected = message_take_flag(request);
	json_t *event = message_take_json(request);
	bool interrupted = message_take_flag(request), attended = message_take_flag(request);
	struct hook_call call = {
		.inspector = inspector,
		.conversation = { format, .supervised = true, .entries = json_array() },
		.reply = REPLY_INIT,
		.view = inspector_view(inspector),
		.grants = json_array(),
		.supervisor = supervisor,
		.interrupted = interrupted,
		.attended = attended,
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
	tool_call_release(&call.tool);
	repositories_free(call.view.repositories);
	json_decref(call.grants);
	json_decref(call.conversation.state);
	json_decref(call.conversation.entries);
	json_decref(event);
	return rc;
}
