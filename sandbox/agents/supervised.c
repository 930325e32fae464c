#include "sandbox/agents/supervised.h"

#include "policy/base/text.h"
#include "policy/config/config.h"
#include "sandbox/agents/outside.h"
#include "sandbox/agents/startup.h"
#include "sandbox/agents/tooluse.h"
#include "sandbox/agents/transcript.h"
#include "sandbox/supervisor/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/control.h"

#include <pthread.h>

struct supervised {
	struct agent_services run;
	pthread_mutex_t lock; /* for what follows; never held during a review */
	json_t *state;
	const struct adapter *injected; /* the agent whose injected hook has been heard from */
};

/* One call of the hook. */
struct visit {
	struct supervised *hook;
	const struct agent_services *run;
	const struct control_request *request;
	struct journal journal;
	struct event event;
	struct tooluse call;
	json_t *grants;
	struct reply reply;
};

struct supervised *supervised_new(const struct agent_services *services)
{
	struct supervised *hook = mem_alloc(sizeof(*hook));

	hook->run = *services;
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

static void review(struct visit *visit, bool confined)
{
	const struct ask_request request = {
		.action = visit->call.action.json,
		.evidence = visit->call.evidence,
		.justification = visit->call.justification,
		.category = visit->call.category,
		.confined = confined,
		.tells_agent = true,
		.caller = visit->request->connection,
	};
	struct verdict verdict = { 0 };

	ask_review(visit->run->ask, &request, &verdict);
	reply_set_verdict(&visit->reply, &verdict);
}

/* Under the external backend a container is the boundary, and no write or connection is held. */
static bool is_only_gate(const struct visit *visit)
{
	return visit->run->policy->config->backend == BACKEND_EXTERNAL;
}

static bool passes(struct visit *visit)
{
	return tooluse_passes(&visit->call, visit->run->policy, &visit->run->plan->workspace);
}

/* An interrupted turn's calls go to the reviewer, which alone knows what a person has approved. */
static void pass(struct visit *visit, bool always_sent)
{
	if (always_sent || ask_is_interrupted(visit->run->ask))
		review(visit, true);
	else
		visit->reply.decision = REPLY_ALLOW;
}

static bool can_escalate(const struct visit *visit)
{
	return visit->run->plan->confined &&
	       visit->run->policy->config->asks[CATEGORY_SANDBOX_APPROVAL] &&
	       visit->run->policy->config->network.mode != NETWORK_BLOCKED;
}

static bool grants_cross(const struct visit *visit)
{
	for (size_t i = 0; i < json_array_size(visit->grants); i++)
		if (plan_access(visit->run->plan, doc_get_text(json_array_get(visit->grants, i),
							       "path")) != PLAN_WRITE)
			return true;
	return false;
}

static void decide_script(struct visit *visit, const struct script *script)
{
	bool open = can_escalate(visit) && !ask_is_interrupted(visit->run->ask);

	if (open && visit->event.kind == EVENT_BEFORE_TOOL)
		visit->reply.command = outside_route(script, visit->call.action.shell);
	if (visit->reply.command || (open && outside_is_asked_for(script))) {
		visit->reply.decision = REPLY_ALLOW;
	} else if (!passes(visit)) {
		outside_add_named(script, visit->grants);
		review(visit, visit->run->plan->confined && !grants_cross(visit));
	} else {
		pass(visit, visit->run->policy->config->endpoint);
	}
}

static void decide_command(struct visit *visit)
{
	struct script script;

	script_init_action(&script, &visit->call.action, &visit->run->policy->config->wrappers);
	decide_script(visit, &script);
	script_release(&script);
}

/* The broker would hold the write too, but would show the reviewer a path without its content. */
static void decide_edit(struct visit *visit)
{
	const struct strlist *paths = &visit->call.paths;

	for (size_t i = 0; i < paths->count; i++) {
		enum plan_access access = plan_access(visit->run->plan, paths->items[i]);

		if (access == PLAN_CLOSED) {
			ask_note_refusal(visit->run->ask, visit->call.action.json, NULL,
					 "The path is closed, and no verdict opens it.");
			visit->reply.decision = REPLY_DENY;
			ask_take_refusals(visit->run->ask, &visit->reply.text);
			return;
		}
		if (access != PLAN_WRITE)
			json_array_append_new(visit->grants,
					      json_pack("{ssssso}", "kind", "file", "op", "write",
							"path", doc_text(paths->items[i])));
	}
	if (!passes(visit) || json_array_size(visit->grants))
		review(visit, !json_array_size(visit->grants));
	else
		pass(visit, false);
}

static void decide_external(struct visit *visit)
{
	const struct config *config = visit->run->policy->config;
	bool unchecked = config->mode == SANDBOX_FULL_ACCESS && config->approval == APPROVAL_NEVER;

	if (passes(visit) && unchecked) {
		pass(visit, false);
		return;
	}
	if (visit->call.connection)
		json_array_append(visit->grants, visit->call.connection);
	review(visit, false);
}

static void decide(struct visit *visit)
{
	enum tool_class class = visit->call.class;

	if (is_only_gate(visit) && class != TOOL_INTERNAL && class != TOOL_QUESTION)
		class = TOOL_EXTERNAL;
	switch (class) {
	case TOOL_SHELL:
		decide_command(visit);
		break;
	case TOOL_EDIT:
	case TOOL_PATCH:
		decide_edit(visit);
		break;
	case TOOL_READ:
	case TOOL_INTERNAL:
		pass(visit, false);
		break;
	case TOOL_EXTERNAL:
	case TOOL_FETCH:
	case TOOL_TERMINAL:
	case TOOL_PERMISSIONS:
		decide_external(visit);
		break;
	case TOOL_QUESTION:
		break;
	}
}

static void begin_call(struct visit *visit)
{
	const struct action *action = &visit->call.action;

	pthread_mutex_lock(&visit->hook->lock);
	tooluse_note_allowed(&visit->call, &visit->journal, &visit->event, visit->reply.command);
	pthread_mutex_unlock(&visit->hook->lock);
	/* While a call without a command is open, the agent's own writes are taken for the call's.
	 */
	if (action->shell || json_array_size(visit->grants) || visit->call.class == TOOL_EXTERNAL)
		commands_begin_call(visit->run->commands, visit->event.call_id, action->shell,
				    action->cwd, visit->grants);
}

static void answer_call(struct visit *visit)
{
	bool asks = visit->event.kind == EVENT_PERMISSION, settled;
	struct error err;
	int rc;

	pthread_mutex_lock(&visit->hook->lock);
	rc = tooluse_init(&visit->call, &visit->journal, &visit->event, &err);
	settled = rc == 0 && asks && tooluse_was_allowed(&visit->call, &visit->journal);
	pthread_mutex_unlock(&visit->hook->lock);
	if (rc < 0)
		reply_set_failure(&visit->reply, &err);
	else if (settled && !ask_is_interrupted(visit->run->ask))
		visit->reply.decision = REPLY_ALLOW;
	else
		decide(visit);
	if (visit->reply.decision == REPLY_ALLOW && !asks)
		begin_call(visit);
	/* The user put the agent in plan mode to keep it from acting, and an allow would undo that.
	 */
	if (visit->reply.decision == REPLY_ALLOW && visit->call.class != TOOL_READ &&
	    text_is(doc_get_text(visit->event.json, "permission_mode"), "plan"))
		reply_release(&visit->reply);
}

static void brief(struct visit *visit)
{
	char *program = startup_program();

	if (can_escalate(visit))
		buf_printf(
			&visit->reply.text,
			"You run in approvd's sandbox: a write outside the workspace or a network "
			"connection waits for a review, and then goes on or is refused with a "
			"reason. To run a command that needs credentials or host sockets (ssh, gh, "
			"docker, signing), use: %s escalate --why REASON --shell 'COMMAND'",
			program);
	free(program);
}

static void tell_refusals(struct visit *visit)
{
	ask_take_refusals(visit->run->ask, &visit->reply.text);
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
	struct journal *journal = &visit->journal;
	bool injected = doc_get_flag(visit->request->body, "injected"), counts;

	pthread_mutex_lock(&hook->lock);
	if (injected && !hook->injected)
		hook->injected = journal->adapter;
	counts = injected || hook->injected != journal->adapter;
	if (counts) {
		transcript_read(journal, visit->request->fd_count ? visit->request->fds[0] : -1);
		if (journal_add_event(journal, &visit->event))
			ask_begin_turn(visit->run->ask);
		if (!event_decides(visit->event.kind))
			tooluse_forget(journal, &visit->event);
		ask_add_entries(visit->run->ask, journal->entries);
	}
	pthread_mutex_unlock(&hook->lock);
	return counts;
}

json_t *supervised_answer(struct supervised *hook, const struct control_request *request,
			  struct error *err)
{
	const struct adapter *adapter = adapter_find(doc_get_text(request->body, "agent"));
	struct visit visit = { .hook = hook, .run = &hook->run, .request = request };
	json_t *output;

	if (!adapter) {
		error_fill(err, 0, "the hook names no known agent");
		return NULL;
	}
	if (event_init(&visit.event, json_object_get(request->body, "event"), err) < 0)
		return NULL;
	visit.journal = (struct journal){ adapter, hook->run.words, hook->state, json_array() };
	visit.grants = json_array();
	if (enter(&visit))
		answer(&visit);
	output = reply_to_json(&visit.reply, &visit.event, adapter->form);
	reply_release(&visit.reply);
	tooluse_release(&visit.call);
	json_decref(visit.grants);
	json_decref(visit.journal.entries);
	return output;
}
