#include "sandbox/cli/hook/installed_hook.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/cli/hook/session.h"
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/inspector/hook/conversation.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/supervisor/ask/record_build.h"
#include "sandbox/supervisor/reviewer_client.h"

#include <unistd.h>

/* One call of the hook. Most need no configuration, plan or reviewer: each is made at need. */
struct visit {
	const struct hook_format *format;
	const struct event *event;
	const struct config_source *source;
	bool shadow;
	struct session session;
	struct tool_call call;
	char *thread;
	char *turn;
	struct config *config;
	struct policy *policy;
	struct plan *plan;
	bool has_workspace;
	struct reviewer_client *client;
};

static int load_config(struct visit *visit, struct error *err)
{
	if (!visit->config && config_load(&visit->config, visit->source, err) < 0)
		return -1;
	return 0;
}

/* No sandbox is made from it: it says what is closed to evidence, and what `run` would let pass. */
static int load_plan(struct visit *visit, struct error *err)
{
	const char *workspace =
		conversation_recall(&visit->session.conversation, "session", "workspace");
	struct plan_preset controls = { 0 };
	struct plan_request request = { .config = visit->config,
					.preset = &controls,
					.cwd = workspace };
	struct preset preset;
	int rc = 0;

	if (visit->plan)
		return 0;
	preset_init(&preset, visit->format->name, workspace);
	preset_add_paths(&preset, "controls", &controls.controls);
	visit->has_workspace = preset_make_plan(&visit->plan, &request, err) == 0;
	/* A home folder, for one, is no workspace. Nothing is inside then. */
	if (!visit->has_workspace) {
		request.cwd = P_tmpdir;
		rc = preset_make_plan(&visit->plan, &request, err);
	}
	strlist_release(&controls.controls);
	preset_release(&preset);
	return rc;
}

static int send_entries(struct visit *visit, struct error *err)
{
	if (load_config(visit, err) < 0 || load_plan(visit, err) < 0)
		return -1;
	if (!visit->client) {
		visit->config->agent_api = agent_api_find_from_hook(
			visit->format->name,
			conversation_recall(&visit->session.conversation, "session", "workspace"));
		visit->client = reviewer_client_new(visit->config, visit->source,
						    visit->format->name, visit->plan);
	}
	return session_send(&visit->session, visit->client, visit->thread, err);
}

static bool stays_in_workspace(const struct visit *visit)
{
	const struct strlist *paths = &visit->call.paths;
	bool inside = visit->has_workspace && paths->count;

	for (size_t i = 0; i < paths->count && inside; i++) {
		enum plan_access access = plan_access(visit->plan, paths->items[i]);

		inside = path_within(paths->items[i], visit->plan->cwd) &&
			 (visit->call.class == TOOL_READ ? access != PLAN_CLOSED
							 : access == PLAN_WRITE);
	}
	return inside;
}

/* Whether something besides this review bounds the call: the agent's sandbox, or its own paths. */
static int find_bounds(struct visit *visit, bool alone, bool *confined, struct error *err)
{
	enum tool_class class = visit->call.class;

	*confined = false;
	if (!alone && visit->event->kind == EVENT_PERMISSION)
		return 0;
	if (!alone || class == TOOL_INTERNAL) {
		*confined = class != TOOL_EXTERNAL && class != TOOL_FETCH;
	} else if (visit->call.paths.count) {
		if (load_plan(visit, err) < 0)
			return -1;
		*confined = stays_in_workspace(visit);
	}
	return 0;
}

static json_t *make_record(struct visit *visit, bool confined)
{
	const struct ask_options options = { .config = visit->config,
					     .plan = visit->plan,
					     .agent = visit->format->name,
					     .asking = ASK_MODEL };
	const struct ask_request request = { .action = visit->call.action.json,
					     .evidence = visit->call.evidence,
					     .justification = visit->call.justification,
					     .category = visit->call.category,
					     .confined = confined };
	json_t *common = record_build_common(&options, visit->thread), *record;
	struct inspection inspection;

	json_object_del(common, "run");
	if (!visit->has_workspace)
		json_object_del(common, "workspace");
	evidence_inspect(&inspection, &visit->call.action, NULL,
			 confined ? PLACE_CONFINED : PLACE_UNCONFINED, visit->plan, visit->config);
	record = record_build(common, &request, &inspection);
	inspection_release(&inspection);
	doc_set_text(record, "turn", visit->turn);
	if (visit->shadow)
		json_object_set_new(record, "shadow", json_true());
	json_decref(common);
	return record;
}

/* The session is let go meanwhile, so that the user's next words can reach the review. */
static int review(struct visit *visit, bool confined, struct reply *reply, struct error *err)
{
	struct conversation *conversation = &visit->session.conversation;
	struct verdict verdict = { 0 };
	json_t *record;

	if (load_plan(visit, err) < 0 || send_entries(visit, err) < 0)
		return -1;
	record = make_record(visit, confined);
	session_close(&visit->session);
	reviewer_client_review(visit->client, record, false, -1, &verdict);
	json_decref(record);
	if (session_open(&visit->session, visit->format, visit->event->session, err) < 0)
		return -1;
	if (verdict.interrupt)
		conversation_note(conversation, "session", "interrupted", visit->turn);
	if (verdict_allows(&verdict) && !confined && visit->event->kind == EVENT_BEFORE_TOOL)
		tool_call_note_allowed(&visit->call, conversation, visit->event, NULL);
	reply_set_verdict(reply, &verdict);
	return session_save(&visit->session, err);
}

static int decide(struct visit *visit, struct reply *reply, struct error *err)
{
	const struct hook_format *format = visit->format;
	struct conversation *conversation = &visit->session.conversation;
	bool alone = format->stands_alone && format->stands_alone(visit->event), confined;
	bool interrupted =
		text_is(conversation_recall(conversation, "session", "interrupted"), visit->turn);

	if (tool_call_init(&visit->call, conversation, visit->event, err) < 0)
		return -1;
	if (visit->call.class == TOOL_QUESTION)
		return 0;
	if (visit->event->kind == EVENT_PERMISSION && !interrupted &&
	    tool_call_take_allowed(&visit->call, conversation)) {
		reply->decision = DECISION_ALLOW;
		return session_save(&visit->session, err);
	}
	if (load_config(visit, err) < 0 || policy_load(&visit->policy, visit->config, err) < 0 ||
	    find_bounds(visit, alone, &confined, err) < 0)
		return -1;
	confined &= tool_call_judge(&visit->call, visit->policy, NULL) == DECISION_ALLOW;
	reply->decision = DECISION_ALLOW;
	if ((!confined || interrupted || (visit->config->endpoint && visit->call.action.shell)) &&
	    review(visit, confined, reply, err) < 0)
		return -1;
	/* Passing the rules is no reason to skip the agent's own prompts. */
	if (reply->decision == DECISION_ALLOW && confined && !alone)
		reply->decision = DECISION_REVIEW;
	return 0;
}

/* An id that the reviewer would not take is replaced by its hash. */
static char *name_of(const char *id)
{
	char hex[HASH_HEX_SIZE];

	if (strlen(id) <= FIELD_NAME_MAX_BYTES / 2 && !strpbrk(id, "\t\r\n"))
		return mem_strdup(id);
	hash_bytes(id, strlen(id), hex);
	return mem_strdup(hex);
}

/* The agents also number turns that they start themselves, which must not reset the windows. */
static void begin_turn(struct conversation *conversation)
{
	char turn[17];

	hash_random(turn, sizeof(turn));
	conversation_note(conversation, "session", "turn", turn);
}

static int enter(struct visit *visit, struct error *err)
{
	const struct event *event = visit->event;
	struct conversation *conversation = &visit->session.conversation;
	int transcript = transcript_open(event);
	const char *turn;
	struct error ignored;
	bool spoke = conversation_add_event(conversation, event, transcript);

	if (transcript >= 0)
		close(transcript);
	if (spoke)
		begin_turn(conversation);
	/* A later cwd follows the agent's own `cd`. */
	if (!conversation_recall(conversation, "session", "workspace") ||
	    text_is(doc_get_text(event->json, "source"), "resume"))
		conversation_note(conversation, "session", "workspace", event->cwd);
	turn = conversation_recall(conversation, "session", "turn");
	visit->turn = name_of(turn ? turn : event->turn && event->turn[0] ? event->turn : "1");
	if (session_save(&visit->session, err) < 0)
		return -1;
	/* What cannot be sent now stays stored, and the next review meets the fault. */
	if (spoke || event->kind == EVENT_PROMPT || session_is_full(&visit->session))
		(void)!send_entries(visit, &ignored);
	return 0;
}

int installed_hook_answer(const struct hook_format *format, const struct event *event,
			  const struct config_source *source, bool shadow, struct reply *reply,
			  struct error *err)
{
	struct visit visit = {
		.format = format, .event = event, .source = source, .shadow = shadow
	};
	int rc;

	if (event->kind == EVENT_OTHER || (event->kind == EVENT_START && !event->session[0]))
		return 0;
	visit.thread = name_of(event->session);
	rc = session_open(&visit.session, format, event->session, err);
	if (rc == 0)
		rc = enter(&visit, err);
	if (rc == 0 && event_decides(event->kind))
		rc = decide(&visit, reply, err);
	if (reply->decision == DECISION_ALLOW && tool_call_is_held_by_plan(&visit.call, event))
		reply->decision = DECISION_REVIEW;
	session_close(&visit.session);
	tool_call_release(&visit.call);
	reviewer_client_free(visit.client);
	plan_free(visit.plan);
	policy_free(visit.policy);
	config_free(visit.config);
	free(visit.thread);
	free(visit.turn);
	return rc;
}
