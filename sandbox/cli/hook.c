/* approvd hook: every agent goes on when its hook fails, so each failure is made a denial here. */
#include "policy/base/confine.h"
#include "policy/mask/known_secrets.h"
#include "sandbox/agents/adapter.h"
#include "sandbox/asker/record_build.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/hook_session.h"
#include "sandbox/cli/local_reviewer.h"
#include "sandbox/cli/record_common.h"
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/inspector/evidence/secret_sources.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/control.h"

/* To the agents, the first blocks a tool call and the second only shows the message. */
enum { EXIT_BLOCK = 2, EXIT_NOTICE = 1 };

/* One call of the hook. */
struct hook {
	const struct config_source *source;
	bool shadow;
	bool injected;
	bool no_allow;
	const char *ask_rules; /* a file whose members join the event; see ask_rules.h */
	const struct adapter *adapter;
	const struct hook_format *format;
	json_t *input;
	struct event event;
	struct reply reply;

	/* The rest is for an installed hook. Each is made at need, as most calls use few. */
	struct hook_session session;
	struct tool_call call;
	char *thread;
	char *turn;
	struct config *config;
	struct policy *policy;
	struct plan *plan;
	bool has_workspace;
	struct known_secrets *secrets;
	struct reviewer_client *client;
};

static int load_config(struct hook *hook, struct error *err)
{
	return hook->config ? 0 : config_load(&hook->config, hook->source, err);
}

static int load_plan(struct hook *hook, struct error *err)
{
	const char *cwd = conversation_recall(&hook->session.conversation, "session", "workspace");
	int rc = 0;

	if (!hook->plan)
		rc = preset_make_evidence_plan(&hook->plan, hook->config, hook->format->name, cwd,
					       err);
	hook->has_workspace |= rc > 0;
	return rc;
}

static int load_secrets(struct hook *hook, struct error *err)
{
	if (load_config(hook, err) < 0 || load_plan(hook, err) < 0)
		return -1;
	if (!hook->secrets)
		hook->secrets = secret_sources_gather(hook->plan, hook->config, err);
	return hook->secrets ? 0 : -1;
}

/* Before they are stored. What fails here is masked when it is sent, or is not sent. */
static void mask_entries(struct hook *hook)
{
	json_t *entries = hook->session.conversation.entries, *entry;
	size_t i;

	json_array_foreach (entries, i, entry)
		if (known_secrets_may_be_in(jsonx_get_text(entry, "text")) &&
		    load_secrets(hook, ERROR_IGNORED) == 0) {
			known_secrets_mask_entries(hook->secrets, entries);
			return;
		}
}

static int send_entries(struct hook *hook, struct error *err)
{
	if (load_secrets(hook, err) < 0)
		return -1;
	if (!hook->client) {
		hook->config->agent_api = agent_api_find_from_hook(
			hook->format->name,
			conversation_recall(&hook->session.conversation, "session", "workspace"));
		hook->client = local_reviewer_choose(hook->config, hook->source, hook->format->name,
						     hook->plan);
	}
	return hook_session_send(&hook->session, hook->secrets, hook->client, hook->thread, err);
}

static bool stays_in_workspace(const struct hook *hook)
{
	const struct strlist *paths = &hook->call.paths;
	bool inside = hook->has_workspace && paths->count;

	for (size_t i = 0; i < paths->count && inside; i++) {
		enum plan_access access = plan_access(hook->plan, paths->items[i]);

		inside = path_within(paths->items[i], hook->plan->cwd) &&
			 (hook->call.class == TOOL_READ ? access != PLAN_CLOSED
							: access == PLAN_WRITE);
	}
	return inside;
}

/* Whether something besides this review bounds the call: the agent's sandbox, or its own paths. */
static int find_bounds(struct hook *hook, bool alone, bool *confined, struct error *err)
{
	enum tool_class class = hook->call.class;

	*confined = false;
	if (!alone && hook->event.kind == EVENT_PERMISSION)
		return 0;
	if (!alone || class == TOOL_INTERNAL) {
		*confined = class != TOOL_EXTERNAL && class != TOOL_FETCH;
	} else if (hook->call.paths.count) {
		if (load_plan(hook, err) < 0)
			return -1;
		*confined = stays_in_workspace(hook);
	}
	return 0;
}

static json_t *make_record(struct hook *hook, bool confined)
{
	const struct record_parts parts = { .action = hook->call.action.json,
					    .evidence = hook->call.evidence,
					    .justification = hook->call.justification,
					    .category = hook->call.category,
					    .confined = confined };
	json_t *common = record_common_new(hook->config, hook->plan, ASK_MODEL, hook->thread),
	       *record;
	struct inspection inspection;

	json_object_del(common, "run");
	if (!hook->has_workspace)
		json_object_del(common, "workspace");
	evidence_inspect(&inspection, &hook->call.action, NULL,
			 confined ? PLACE_CONFINED : PLACE_UNCONFINED,
			 evidence_view_of(hook->plan, hook->config, NULL));
	record = record_build(common, &parts, &inspection);
	inspection_release(&inspection);
	jsonx_set_text(record, "agent", hook->format->name);
	jsonx_set_text(record, "turn", hook->turn);
	if (hook->shadow)
		json_object_set_new(record, "shadow", json_true());
	known_secrets_mask_record(hook->secrets, record);
	json_decref(common);
	return record;
}

/* The session is unlocked meanwhile, so that the user's next words can reach the review. */
static int review(struct hook *hook, bool confined, struct error *err)
{
	struct conversation *conversation = &hook->session.conversation;
	struct verdict verdict = { 0 };

	if (send_entries(hook, err) < 0)
		return -1;
	json_t *record = make_record(hook, confined);
	hook_session_close(&hook->session);
	reviewer_client_review(hook->client, record, false, -1, &verdict);
	json_decref(record);
	if (hook_session_open(&hook->session, hook->format, hook->event.session, err) < 0)
		return -1;
	if (verdict.interrupt)
		conversation_note(conversation, "session", "interrupted", hook->turn);
	if (verdict_allows(&verdict) && !confined && hook->event.kind == EVENT_BEFORE_TOOL)
		tool_call_note_allowed(&hook->call, conversation, &hook->event);
	reply_set_verdict(&hook->reply, &verdict);
	return hook_session_save(&hook->session, err);
}

static int decide(struct hook *hook, struct error *err)
{
	const struct hook_format *format = hook->format;
	struct conversation *conversation = &hook->session.conversation;
	bool alone = format->stands_alone && format->stands_alone(&hook->event), confined;
	bool interrupted =
		text_is(conversation_recall(conversation, "session", "interrupted"), hook->turn);

	if (tool_call_init(&hook->call, conversation, &hook->event, err) < 0)
		return -1;
	if (hook->call.class == TOOL_QUESTION)
		return 0;
	if (hook->event.kind == EVENT_PERMISSION && !interrupted &&
	    tool_call_take_allowed(&hook->call, conversation, NULL)) {
		hook->reply.decision = DECISION_ALLOW;
		return hook_session_save(&hook->session, err);
	}
	if (load_config(hook, err) < 0 || policy_load(&hook->policy, hook->config, err) < 0 ||
	    load_plan(hook, err) < 0 || find_bounds(hook, alone, &confined, err) < 0)
		return -1;
	const struct evidence_view view = evidence_view_of(hook->plan, hook->config, NULL);
	tool_call_find_secrets(&hook->call, &hook->event, hook->config, &view);
	confined &= tool_call_judge(&hook->call, hook->policy, NULL) == DECISION_ALLOW;
	hook->reply.decision = DECISION_ALLOW;
	if ((!confined || interrupted || (hook->config->endpoint && hook->call.action.shell)) &&
	    review(hook, confined, err) < 0)
		return -1;
	/* Passing the rules is no reason to skip the agent's own prompts. */
	if (hook->reply.decision == DECISION_ALLOW && confined && !alone)
		hook->reply.decision = DECISION_REVIEW;
	return 0;
}

/* An id that the reviewer would not take is replaced by its hash. */
static char *reviewer_id(const char *id)
{
	char hex[HASH_HEX_SIZE];

	if (strlen(id) <= FIELD_NAME_MAX_BYTES / 2 && !strpbrk(id, "\t\r\n"))
		return mem_strdup(id);
	hash_bytes(id, strlen(id), hex);
	return mem_strdup(hex);
}

static int enter_event(struct hook *hook, struct error *err)
{
	const struct event *event = &hook->event;
	struct conversation *conversation = &hook->session.conversation;
	int transcript = transcript_open(event);
	const char *turn;
	char new_turn[17];
	bool spoke = conversation_add_event(conversation, event, transcript);

	fd_close(transcript);
	/* A turn that an agent starts by itself must not reset the windows. */
	if (spoke) {
		hash_random(new_turn, sizeof(new_turn));
		conversation_note(conversation, "session", "turn", new_turn);
	}
	/* A later cwd follows the agent's own `cd`. */
	if (!conversation_recall(conversation, "session", "workspace") ||
	    text_is(jsonx_get_text(event->json, "source"), "resume"))
		conversation_note(conversation, "session", "workspace", event->cwd);
	turn = conversation_recall(conversation, "session", "turn");
	hook->turn = reviewer_id(turn ? turn : event->turn && event->turn[0] ? event->turn : "1");
	mask_entries(hook);
	if (hook_session_save(&hook->session, err) < 0)
		return -1;
	/* What cannot be sent now stays stored, and the next review meets the fault. */
	if (spoke || event->kind == EVENT_PROMPT || hook_session_is_full(&hook->session))
		(void)!send_entries(hook, ERROR_IGNORED);
	return 0;
}

/*
 * The hook without `run`. The agent keeps its own sandbox and prompts: approvd applies its rules
 * before each call, and answers where the agent would ask a person or its own reviewer.
 */
static int answer_installed(struct hook *hook, struct error *err)
{
	const struct event *event = &hook->event;

	confine_memory();
	if (event->kind == EVENT_OTHER || (event->kind == EVENT_START && !event->session[0]))
		return 0;
	hook->thread = reviewer_id(event->session);
	int rc = hook_session_open(&hook->session, hook->format, event->session, err);
	if (rc == 0)
		rc = enter_event(hook, err);
	if (rc == 0 && event_decides(event->kind))
		rc = decide(hook, err);
	if (hook->reply.decision == DECISION_ALLOW && tool_call_is_held_by_plan(&hook->call, event))
		hook->reply.decision = DECISION_REVIEW;
	hook_session_close(&hook->session);
	tool_call_release(&hook->call);
	local_reviewer_free(hook->client);
	known_secrets_free(hook->secrets);
	plan_free(hook->plan);
	policy_free(hook->policy);
	config_free(hook->config);
	free(hook->thread);
	free(hook->turn);
	return rc;
}

static int parse_arguments(struct hook *hook, struct command_line *line, struct error *err)
{
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&line->source),
		{ "shadow", 0, .flag = &hook->shadow },
		{ "injected", 0, .flag = &hook->injected },
		{ "no-allow", 0, .flag = &hook->no_allow },
		{ "ask-rules", 0, .value = &hook->ask_rules },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, line->argc, line->argv, err);

	if (first < 0)
		return -1;
	hook->adapter = line->argc - first == 1 ? adapter_find(line->argv[first]) : NULL;
	hook->format = hook->adapter ? &hook->adapter->format : NULL;
	return hook->format ? 0 : error_set(err, "hook needs one of " ADAPTER_NAMES_AND);
}

static int read_event(struct hook *hook, struct error *err)
{
	struct buf text = BUF_INIT;

	if (buf_read_fd(&text, STDIN_FILENO, "stdin", EVENT_MAX_BYTES, err) == 0)
		hook->input = jsonx_parse(buf_text(&text), text.len, err);
	buf_release(&text);
	if (!hook->input)
		return error_wrap(err, "cannot read the hook's input");
	if (hook->adapter->read_event)
		hook->adapter->read_event(hook->input);
	return event_init(&hook->event, hook->input, err);
}

static int add_ask_rules(const struct hook *hook, struct error *err)
{
	json_t *rules = NULL;

	if (hook->ask_rules && event_decides(hook->event.kind) &&
	    !(rules = settings_read(hook->ask_rules, err)))
		return -1;
	settings_merge(hook->input, rules);
	return 0;
}

/* An installed hook may run as a shell line of the user's, which is a command. It stands back. */
static json_t *take_output(const struct hook *hook, struct message *reply, struct error *err)
{
	json_t *output = NULL;

	if (reply->kind == CONTROL_NOT_HOOK && !hook->injected)
		output = json_object();
	else if (reply->kind == CONTROL_NOT_HOOK)
		error_fill(err, 0, "the hook was called by a command, and not by the agent");
	else if (!(output = message_take_json(reply)))
		error_fill(err, 0, "the supervisor's reply is empty");
	return output;
}

static json_t *forward(const struct hook *hook, struct error *err)
{
	int transcript = transcript_open(&hook->event), connection;
	struct message message = { CONTROL_HOOK, .fds = { transcript },
				   .fd_count = transcript >= 0 };
	json_t *output = NULL;

	message_add_text(&message, hook->format->name);
	message_add_int(&message, hook->injected);
	message_add_json(&message, hook->input);
	connection = control_client_send(&message, err);
	if (connection >= 0 && message_receive(connection, &message, err) == 0)
		output = take_output(hook, &message, err);
	fd_close(connection);
	fd_close(transcript);
	message_release(&message);
	return output;
}

static int respond(struct hook *hook, struct command_line *line, struct error *err)
{
	json_t *output = NULL;

	if (parse_arguments(hook, line, err) == 0 && read_event(hook, err) == 0 &&
	    add_ask_rules(hook, err) == 0) {
		if (hook->injected || getenv(CONTROL_SOCKET_VARIABLE))
			output = forward(hook, err);
		else if (answer_installed(hook, err) == 0)
			output = reply_to_json(&hook->reply, &hook->event, hook->format);
	}
	/* Later reviews must not go without the user's words, and a new inspector can take them. */
	if (!output && hook->format && hook->injected && hook->event.kind == EVENT_PROMPT)
		output = forward(hook, err);
	if (!output) {
		error_report(err);
		if (hook->shadow)
			return 0;
		if (!hook->format || !event_decides(hook->event.kind))
			return hook->event.name ? EXIT_NOTICE : EXIT_BLOCK;
		reply_set_failure(&hook->reply, err);
		output = reply_to_json(&hook->reply, &hook->event, hook->format);
	}
	if (hook->no_allow)
		reply_withdraw_allow(output);
	if (hook->adapter->write_reply)
		hook->adapter->write_reply(output);
	if (json_object_size(output) && !hook->shadow)
		jsonx_print(stdout, output);
	json_decref(output);
	return fflush(stdout) == 0 ? 0 : EXIT_BLOCK;
}

int hook_main(struct command_line *line, struct error *err)
{
	struct hook hook = { .source = &line->source, .reply = REPLY_INIT };
	int status = respond(&hook, line, err);

	reply_release(&hook.reply);
	json_decref(hook.input);
	return status;
}
