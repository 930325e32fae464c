/* Applies the rules to what the exec trap holds. The reviewer decides; this spares it the rest. */
#include "policy/rules/judge.h"
#include "sandbox/inspector/evidence/disk.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/inspector/undo/free_delete.h"

static bool part_names(const struct part *named, const struct part *part, const struct rule *rule)
{
	if (named->dormant || !text_is(part_program(named), part_program(part)))
		return false;
	/* Each unknown word past the rule's own stands for any number of words. */
	size_t next = 1, at = 1, unknown = 0, resume = 0;
	while (at < part->words.count) {
		if (next < named->words.count && named->words.items[next].flags) {
			if (next < rule->length)
				return false;
			unknown = next++;
			resume = at;
		} else if (next < named->words.count &&
			   text_is(part_word(named, next), part_word(part, at))) {
			next++;
			at++;
		} else if (unknown) {
			next = unknown + 1;
			at = ++resume;
		} else {
			return false;
		}
	}
	while (next < named->words.count && named->words.items[next].flags)
		next++;
	return next == named->words.count;
}

/* Whether a review has seen the part, as far as its text is known. */
static bool was_named(const struct inspector *inspector, const struct strlist *reviewed,
		      const struct assessed_part *assessed)
{
	bool named = false;

	for (size_t i = 0; i < reviewed->count && !named; i++) {
		struct script script;

		script_init(&script, reviewed->items[i], NULL, &inspector->config.wrappers);
		for (const struct part *part = script.parts; part && !named; part = part->next)
			named = part_names(part, assessed->part, assessed->rule);
		script_release(&script);
	}
	return named;
}

/* What a wrapper runs has an exec of its own, so only the program's own parts count. */
static enum coverage find_strictest(const struct inspector *inspector, const struct policy *policy,
				    struct script *script, const struct strlist *reviewed)
{
	struct workspace workspace;
	const struct assessor assessor = { .rules = policy->rules, .workspace = &workspace };
	/* --yolo lifts the user's own prompt rules, and not an endpoint's. */
	const bool only_forbids =
		policy == inspector->policy && config_is_unchecked(policy->config);
	enum coverage strictest = script->error ? COVERAGE_POSSIBLE : COVERAGE_NONE;
	struct assessment assessment;

	workspace_init(&workspace, NULL, NULL, inspector->policy->home, &inspector->config);
	assessment_make(&assessment, script, &assessor);
	for (const struct part *part = script->parts; part; part = part->next) {
		const struct assessed_part *assessed = &assessment.parts[part->index];

		if (assessed->coverage >= strictest ||
		    !text_is(part_program(part), part_program(script->parts)))
			continue;
		if (assessed->coverage == COVERAGE_FORBIDDEN ||
		    !(was_named(inspector, reviewed, assessed) ||
		      (only_forbids && assessed->rule->decision != DECISION_DENY)))
			strictest = assessed->coverage;
	}
	workspace_release(&workspace);
	return strictest;
}

static enum coverage judge_words(const struct inspector *inspector, json_t *words,
				 const struct strlist *reviewed)
{
	json_t *json = json_pack("{sssO}", "kind", "command", "command", words);
	enum coverage strictest = COVERAGE_POSSIBLE;
	struct action action;
	struct script script;

	if (action_parse(&action, json, ERROR_IGNORED) == 0) {
		script_init_action(&script, &action, NULL);
		strictest = find_strictest(inspector, inspector->policy, &script, reviewed);
		const struct policy *tenants = endpoint_match_lock(inspector->endpoint_match);
		enum coverage theirs =
			tenants ? find_strictest(inspector, tenants, &script, reviewed)
				: COVERAGE_NONE;
		endpoint_match_unlock(inspector->endpoint_match);
		strictest = theirs < strictest ? theirs : strictest;
		script_release(&script);
	}
	json_decref(json);
	return strictest;
}

static void judge_exec(const struct inspector *inspector, const json_t *commands,
		       const struct strlist *reviewed, struct exec_ruling *ruling)
{
	enum coverage strictest = COVERAGE_NONE;

	for (size_t i = 0; i < json_array_size(commands); i++) {
		enum coverage coverage =
			judge_words(inspector, json_array_get(commands, i), reviewed);

		if (coverage < strictest) {
			strictest = coverage;
			ruling->index = i;
		}
	}
	ruling->passes = strictest == COVERAGE_NONE;
}

/* With a container as the boundary no write or connection is held, so the reviewer sees all. */
static int judge_step(const struct inspector *inspector, json_t *action, struct exec_ruling *ruling,
		      struct error *err)
{
	struct tool_call call = { .class = TOOL_SHELL };
	struct script script;

	if (action_parse(&call.action, action, err) < 0)
		return -1;
	call.deletes_are_free = free_delete_covers(inspector, &call.action);
	struct evidence_view disk = evidence_view_of(&inspector->plan, &inspector->config, NULL);
	tool_call_find_secrets(&call, NULL, &inspector->config, &disk);
	enum decision decision =
		tool_call_judge(&call, inspector->policy, &inspector->plan.workspace);
	if (config_is_unchecked(&inspector->config))
		ruling->passes = decision != DECISION_DENY;
	else
		ruling->passes = decision == DECISION_ALLOW && !inspector->plan.external;
	ruling->passes = ruling->passes && endpoint_match_spares(inspector, &call);
	json_decref(call.evidence);
	if (ruling->passes)
		return 0;
	ruling->grants = json_array();
	script_init_action(&script, &call.action, &inspector->config.wrappers);
	struct evidence_view view = inspector_view(inspector);
	tool_paths_add_named(&script, &view, ruling->grants);
	repositories_free(view.repositories);
	script_release(&script);
	return 0;
}

int exec_rules_answer(const struct inspector *inspector, struct message *request, int supervisor,
		      struct error *err)
{
	json_t *json = message_take_json(request);
	struct message answer = { .kind = INSPECTED_EXEC };
	struct strlist reviewed = STRLIST_INIT;
	struct exec_ruling ruling = { 0 };

	message_take_texts(request, &reviewed);
	int rc = message_check(request, err);
	if (rc == 0 && request->kind == INSPECT_STEP)
		rc = judge_step(inspector, json, &ruling, err);
	else if (rc == 0)
		judge_exec(inspector, json, &reviewed, &ruling);
	message_add_int(&answer, ruling.passes);
	message_add_int(&answer, (int64_t)ruling.index);
	message_add_json(&answer, ruling.grants);
	if (rc == 0)
		rc = message_send(supervisor, &answer, err);
	message_release(&answer);
	strlist_release(&reviewed);
	json_decref(ruling.grants);
	json_decref(json);
	return rc;
}
