#include "policy/rules/judge.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/domain.h"
#include "policy/rules/hearing.h"
#include "policy/rules/patch.h"
#include "policy/rules/settle.h"
#include "policy/rules/workspace_code.h"

static bool settle_as_routine(struct judgement *judgement, const char *reason)
{
	settle(judgement, DECISION_ALLOW, NULL, "%s", reason);
	judgement->decider = DECIDER_ROUTINE;
	return true;
}

static bool forbid_host(const struct policy *policy, const char *host, struct judgement *judgement)
{
	const struct rule *rule = rules_match_host(policy->rules, host);
	const char *pattern = domain_find(&policy->config->network.denied, host);

	if (rule && rule->decision == DECISION_DENY)
		return settle_by_host(judgement, DECISION_DENY, rule, "forbids");
	if (pattern)
		return settle(judgement, DECISION_DENY, NULL,
			      "The configuration denies the host %s.", pattern);
	return policy->config->network.mode == NETWORK_BLOCKED &&
	       settle(judgement, DECISION_DENY, NULL, "The network is blocked.");
}

static bool forbid_hosts(const struct hearing *hearing, struct judgement *judgement)
{
	const struct action *action = &hearing->record->action;

	for (size_t i = 0; i < json_array_size(action->hosts); i++)
		if (forbid_host(hearing->policy,
				json_string_value(json_array_get(action->hosts, i)), judgement))
			return true;
	return action->host && forbid_host(hearing->policy, action->host, judgement);
}

static bool forbid_paths(struct hearing *hearing, struct judgement *judgement)
{
	const struct action *action = &hearing->record->action;
	struct strlist paths = STRLIST_INIT;
	bool denied = false;

	if (action->path)
		strlist_add(&paths, action->path);
	if (action->to)
		strlist_add(&paths, action->to);
	if (action->patch)
		patch_add_paths(action->patch, &paths);
	doc_add_texts(&paths, action->paths);
	for (size_t i = 0; i < paths.count && !denied; i++) {
		char *path = path_resolve(action->cwd, paths.items[i]);

		if (workspace_denies(&hearing->workspace, path))
			denied = settle(judgement, DECISION_DENY, NULL,
					"The configuration denies %s.", path);
		free(path);
	}
	strlist_release(&paths);
	return denied;
}

/* Whether it is a call of an agent's own search tool, under this setting of web_search. */
static bool is_search(const struct hearing *hearing, enum web_search setting)
{
	const char *name = hearing->record->action.name;

	return hearing->policy->config->web_search == setting &&
	       (text_is(name, "WebSearch") || text_is(name, "websearch"));
}

static bool forbid(struct hearing *hearing, struct judgement *judgement)
{
	const struct record *record = hearing->record;

	if (record->restriction.present && record->restriction.decision == DECISION_DENY)
		return settle_by_sender(judgement, DECISION_DENY, &record->restriction);
	if (hearing->assessment.coverage == COVERAGE_FORBIDDEN)
		return settle_by_rule(judgement, DECISION_DENY, hearing->assessment.deciding,
				      "A rule forbids");
	if (record->action.input && strlen(record->action.input) > RECORD_TERMINAL_INPUT_MAX_BYTES)
		return settle(
			judgement, DECISION_DENY, NULL,
			"Terminal input of more than %d bytes is refused; send less at a time.",
			RECORD_TERMINAL_INPUT_MAX_BYTES);
	if (is_search(hearing, WEB_SEARCH_DISABLED))
		return settle(judgement, DECISION_DENY, NULL,
			      "The configuration has web_search = \"disabled\".");
	return forbid_hosts(hearing, judgement) || forbid_paths(hearing, judgement);
}

/* Looks into the scripts that the command starts by name, as the evidence has them. */
static bool prompt_for_scripts(struct hearing *hearing, struct judgement *judgement)
{
	const json_t *scripts = json_object_get(hearing->record->evidence, "scripts");
	bool held = false;

	for (size_t i = 0; i < json_array_size(scripts) && !held; i++) {
		const json_t *item = json_array_get(scripts, i);
		struct assessment assessment;
		struct script script;

		if (!text_is(doc_get_text(item, "kind"), "shell script") ||
		    !doc_get_text(item, "body"))
			continue;
		script_init(&script, doc_get_text(item, "body"), hearing->record->action.cwd,
			    &hearing->policy->config->wrappers);
		assessment_make(&assessment, &script, &hearing->assessor);
		if (assessment.coverage <= COVERAGE_PROMPT)
			held = settle_by_rule(judgement, DECISION_REVIEW, assessment.deciding,
					      "A script that it starts has");
		script_release(&script);
	}
	return held;
}

static bool prompt(struct hearing *hearing, struct judgement *judgement)
{
	const struct record *record = hearing->record;
	const struct assessment *assessment = &hearing->assessment;
	const struct rule *host =
		record->action.host ? rules_match_host(hearing->policy->rules, record->action.host)
				    : NULL;

	if (assessment->coverage == COVERAGE_PROMPT)
		return settle_by_rule(judgement, DECISION_REVIEW, assessment->deciding,
				      "A rule asks for a review of");
	if (host && host->decision == DECISION_REVIEW)
		return settle_by_host(judgement, DECISION_REVIEW, host, "asks for a review of");
	if (record->restriction.present)
		return settle_by_sender(judgement, DECISION_REVIEW, &record->restriction);
	if (record->action.kind != ACTION_COMMAND)
		return false;
	if (assessment->coverage == COVERAGE_POSSIBLE)
		return settle_by_rule(judgement, DECISION_REVIEW, assessment->deciding,
				      "It cannot be ruled out that it runs");
	return prompt_for_scripts(hearing, judgement);
}

static bool stays_inside(const struct record *record)
{
	enum action_kind kind = record->action.kind;

	return record->confined && kind != ACTION_NETWORK && kind != ACTION_PERMISSIONS &&
	       kind != ACTION_TERMINAL_INPUT;
}

/* What crosses no boundary, and so needs no approval under any policy. */
static bool pass_unasked(const struct hearing *hearing, struct judgement *judgement)
{
	const struct record *record = hearing->record;

	if (text_is(record->action.input, ""))
		return settle_as_routine(judgement, "It writes nothing to the terminal.");
	if (is_search(hearing, WEB_SEARCH_LIVE))
		return settle(judgement, DECISION_ALLOW, NULL,
			      "The configuration has web_search = \"live\".");
	if (!stays_inside(record) || hearing->script.error)
		return false;
	if (hearing->assessment.coverage == COVERAGE_ALLOWED)
		return settle_by_rule(judgement, DECISION_ALLOW, hearing->assessment.deciding,
				      "A rule allows");
	return !hearing->distrusted &&
	       settle_as_routine(judgement, "It stays inside the sandbox, and no rule holds it.");
}

static bool forbid_category(const struct config *config, enum category category,
			    struct judgement *judgement)
{
	char held[sizeof(judgement->reason)], rule[sizeof(judgement->rule)];

	if (config->asks[category])
		return false;
	memcpy(held, judgement->reason, sizeof(held));
	memcpy(rule, judgement->rule, sizeof(rule));
	if (config->approval == APPROVAL_NEVER)
		settle(judgement, DECISION_DENY, NULL,
		       "It needs approval, and approval_policy is \"never\".%s%s", *held ? " " : "",
		       held);
	else
		settle(judgement, DECISION_DENY, NULL,
		       "It needs approval, and approval_policy has %s = false.%s%s",
		       record_category_name(category), *held ? " " : "", held);
	memcpy(judgement->rule, rule, sizeof(rule));
	return true;
}

static bool allow_connection(const struct hearing *hearing, struct judgement *judgement)
{
	const char *host = hearing->record->action.host;
	const struct rule *rule = rules_match_host(hearing->policy->rules, host);
	const char *pattern = domain_find(&hearing->policy->config->network.allowed, host);

	if (rule)
		return settle_by_host(judgement, DECISION_ALLOW, rule, "allows");
	return pattern && settle(judgement, DECISION_ALLOW, NULL,
				 "The configuration allows the host %s.", pattern);
}

/* A rule for `git commit` does not name the hook that it would take out of the sandbox. */
static bool runs_unnamed_code(const struct hearing *hearing)
{
	if (hearing->record->action.kind != ACTION_COMMAND)
		return false;
	for (const struct part *part = hearing->script.parts; part; part = part->next)
		if (workspace_code_in_git(part) &&
		    !hearing->assessment.findings[part->index].spelt_out)
			return true;
	return workspace_code_in_hooks(json_object_get(hearing->record->evidence, "scripts"));
}

static bool allow_by_rule(const struct hearing *hearing, struct judgement *judgement)
{
	const struct record *record = hearing->record;
	enum action_kind kind = record->action.kind;
	bool vouched = doc_get_flag(record->evidence, "trusted_executable") &&
		       !doc_get_flag(record->evidence, "protected");

	if (hearing->assessment.coverage != COVERAGE_ALLOWED || hearing->irregular ||
	    runs_unnamed_code(hearing))
		return false;
	if (kind != ACTION_COMMAND && !(vouched && (kind == ACTION_FILE || kind == ACTION_NETWORK)))
		return false;
	return settle_by_rule(judgement, DECISION_ALLOW, hearing->assessment.deciding,
			      "A rule allows");
}

static bool allow_routine(struct hearing *hearing, struct judgement *judgement)
{
	const struct action *action = &hearing->record->action;
	bool routine =
		action->kind == ACTION_COMMAND && hearing->assessment.coverage == COVERAGE_ROUTINE;

	if (action->kind == ACTION_FILE && action->op == FILE_READ && !action->subtree)
		routine = workspace_allows(&hearing->workspace, &(struct part){ 0 },
					   &(struct word){ action->path, 0 }, USE_FILE);
	return routine && !hearing->distrusted && !hearing->irregular &&
	       settle_as_routine(judgement, "It only reads ordinary files in the workspace.");
}

static void leave_open(const struct hearing *hearing, struct judgement *judgement)
{
	const char *why = hearing->irregular ? hearing->irregular : hearing->assessment.why;

	if (!why && runs_unnamed_code(hearing))
		why = "it runs a hook or program that the rule does not name";
	judgement->prompted = hearing->distrusted || hearing->workspace.met_denial;
	if (hearing->distrusted)
		settle(judgement, DECISION_REVIEW, NULL,
		       "The project is untrusted, and no rule allows this.");
	else if (hearing->record->action.kind == ACTION_COMMAND && why)
		settle(judgement, DECISION_REVIEW, NULL, "No rule settles it: %s.", why);
	else
		settle(judgement, DECISION_REVIEW, NULL, "No rule settles it.");
}

/* The first step that settles the record ends it. */
void hearing_judge(struct hearing *hearing, struct judgement *judgement)
{
	const struct record *record = hearing->record;
	const struct config *config = hearing->policy->config;

	*judgement = (struct judgement){ .decision = DECISION_DENY };
	if (forbid(hearing, judgement))
		return;
	if (!text_is(record->action.input, "") && prompt(hearing, judgement)) {
		judgement->prompted = true;
		if (!forbid_category(config, CATEGORY_RULES, judgement) && !stays_inside(record))
			forbid_category(config, record->category, judgement);
		return;
	}
	if (pass_unasked(hearing, judgement) ||
	    (record->action.host && allow_connection(hearing, judgement)) ||
	    forbid_category(config, record->category, judgement) ||
	    allow_by_rule(hearing, judgement) || allow_routine(hearing, judgement))
		return;
	leave_open(hearing, judgement);
}

void policy_judge(const struct policy *policy, const struct record *record,
		  struct judgement *judgement)
{
	struct hearing hearing;

	hearing_init(&hearing, policy, record);
	hearing_judge(&hearing, judgement);
	hearing_release(&hearing);
}
