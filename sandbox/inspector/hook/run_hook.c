#include "sandbox/inspector/hook/run_hook.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/agents/startup.h"
#include "sandbox/inspector/hook/allow_memo.h"
#include "sandbox/inspector/hook/chronicle.h"
#include "sandbox/inspector/hook/tool_decide.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/control.h"

#include <pthread.h>

struct supervised {
	struct agent_services run;
	bool unattended;
	pthread_mutex_t lock; /* for what follows; never held during a review */
	json_t *state;
	const struct adapter *injected; /* the agent whose injected hook has been heard from */
};

/* One call of the hook. */
struct visit {
	struct supervised *hook;
	const struct agent_services *run;
	const struct control_request *request;
	struct conversation conversation;
	struct event event;
	struct reply reply;
};

struct supervised *supervised_new(const struct agent_services *services, bool unattended)
{
	struct supervised *hook = mem_alloc(sizeof(*hook));

	hook->run = *services;
	hook->unattended = unattended;
	hook->state = json_object();
	pthread_mutex_init(&hook->lock, NULL);
	return hook;
}

void supervised_free(struct supervised *hook)
{
	if (!hook)
		return;
	pthread_mutex_destroy(&hook->lock);
	json_decref(hook->state);
	free(hook);
}

static void begin_call(struct visit *visit, const struct screening *screening)
{
	const struct tool_call *call = &screening->call;

	pthread_mutex_lock(&visit->hook->lock);
	allow_memo_note(call, &visit->conversation, &visit->event, visit->reply.command);
	pthread_mutex_unlock(&visit->hook->lock);
	/* While a call without a command is open, the agent's own writes count as the call's. */
	if (call->action.shell || json_array_size(screening->grants) ||
	    call->class == TOOL_EXTERNAL)
		commands_begin_call(visit->run->commands, visit->event.call_id, call->action.shell,
				    call->action.cwd, screening->grants);
}

static void answer_call(struct visit *visit)
{
	struct screening screening = { .run = visit->run,
				       .event = &visit->event,
				       .caller = visit->request->connection,
				       .grants = json_array(),
				       .reply = &visit->reply };
	bool asks = visit->event.kind == EVENT_PERMISSION, settled;
	struct error err;
	int rc;

	pthread_mutex_lock(&visit->hook->lock);
	rc = tool_call_init(&screening.call, &visit->conversation, &visit->event, &err);
	settled = rc == 0 && asks && allow_memo_use(&screening.call, &visit->conversation);
	pthread_mutex_unlock(&visit->hook->lock);
	if (rc < 0)
		reply_set_failure(&visit->reply, &err);
	else if (settled && !ask_is_interrupted(visit->run->ask))
		visit->reply.decision = DECISION_ALLOW;
	else
		screening_decide(&screening);
	if (visit->reply.decision == DECISION_ALLOW && !asks)
		begin_call(visit, &screening);
	if (visit->reply.decision == DECISION_ALLOW &&
	    tool_call_is_held_by_plan(&screening.call, &visit->event))
		reply_release(&visit->reply);
	tool_call_release(&screening.call);
	json_decref(screening.grants);
}

static void brief(struct visit *visit)
{
	char *program = startup_program();

	if (screening_can_escalate(visit->run) && visit->run->plan->trap_writes)
		buf_printf(
			&visit->reply.text,
			"You run in approvd's sandbox: a write outside the workspace or a network "
			"connection waits for a review, and then goes on or is refused with a "
			"reason. To run a command that needs credentials or host sockets (ssh, gh, "
			"docker, signing), use: %s escalate --why REASON --shell 'COMMAND'. "
			"Keep tests and builds out of that command: they run inside.",
			program);
	else if (visit->run->plan->confined)
		buf_add_text(
			&visit->reply.text,
			"You run in approvd's sandbox, which may refuse a write (\"Read-only file "
			"system\"), a connection or the reading of credentials. Do not work around "
			"that: tell the user what you need.");
	free(program);
}

/* A full-screen agent hides approvd's own lines until it ends, so the user is told through it. */
static void notify(struct visit *visit, const char *text)
{
	if (!visit->hook->unattended && !visit->reply.notice)
		visit->reply.notice = mem_strdup(text);
}

static void tell_refusals(struct visit *visit)
{
	if (ask_take_refusals(visit->run->ask, &visit->reply.text))
		notify(visit, visit->reply.text.data);
	visit->reply.stop =
		visit->event.kind == EVENT_AFTER_TOOL && ask_is_interrupted(visit->run->ask);
}

static void end_turn(struct visit *visit)
{
	const json_t *json = visit->event.json;

	if (!json_array_size(json_object_get(json, "background_tasks")))
		commands_end_call(visit->run->commands, NULL);
	if (!doc_get_flag(json, "stop_hook_active") && !ask_is_interrupted(visit->run->ask))
		tell_refusals(visit);
}

static void answer(struct visit *visit)
{
	switch (visit->event.kind) {
	case EVENT_START:
		brief(visit);
		break;
	case EVENT_BEFORE_TOOL:
	case EVENT_PERMISSION:
		answer_call(visit);
		break;
	case EVENT_AFTER_TOOL:
		if (visit->event.call_id)
			commands_end_call(visit->run->commands, visit->event.call_id);
		tell_refusals(visit);
		break;
	case EVENT_PROMPT:
		tell_refusals(visit);
		break;
	case EVENT_STOP:
		end_turn(visit);
		break;
	case EVENT_OTHER:
		break;
	}
}

/* False for a hook that the user has installed, when the injected one reports the same event. */
static bool enter(struct visit *visit)
{
	struct supervised *hook = visit->hook;
	struct conversation *conversation = &visit->conversation;
	bool injected = doc_get_flag(visit->request->body, "injected"), counts;

	pthread_mutex_lock(&hook->lock);
	if (injected && !hook->injected)
		hook->injected = conversation->adapter;
	counts = injected || hook->injected != conversation->adapter;
	if (counts) {
		enum speaker speaker =
			chronicle_add(conversation, &visit->event,
				      visit->request->fd_count ? visit->request->fds[0] : -1);

		if (speaker == SPEAKER_USER)
			ask_begin_turn(visit->run->ask);
		if (speaker == SPEAKER_UNKNOWN)
			notify(visit,
			       "approvd did not see this prompt typed, so it authorises nothing "
			       "and starts no new turn. Type or paste it if it should.");
		ask_add_entries(visit->run->ask, conversation->entries);
	}
	pthread_mutex_unlock(&hook->lock);
	return counts;
}

json_t *supervised_answer(struct supervised *hook, const struct control_request *request,
			  struct error *err)
{
	const struct adapter *adapter = adapter_find(doc_get_text(request->body, "agent"));
	struct visit visit = {
		.hook = hook, .run = &hook->run, .request = request, .reply = REPLY_INIT
	};
	json_t *output;

	if (!adapter) {
		error_fill(err, 0, "the hook names no known agent");
		return NULL;
	}
	if (event_init(&visit.event, json_object_get(request->body, "event"), err) < 0)
		return NULL;
	visit.conversation = (struct conversation){ adapter, hook->run.user_input, hook->state,
						    json_array(), false };
	if (enter(&visit))
		answer(&visit);
	output = reply_to_json(&visit.reply, &visit.event, adapter->form);
	reply_release(&visit.reply);
	json_decref(visit.conversation.entries);
	return output;
}
