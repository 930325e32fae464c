#include "policy/rules/judge.h"

enum { QUOTED_MAX_BYTES = 200 };

/* Terminal input is read as commands if it goes to a shell, or to an unknown program. */
static bool reads_commands(const struct script *script)
{
	const struct part *last = script->parts;

	while (last && last->next)
		last = last->next;
	return !last || (!last->file && programs_is_shell(part_program(last)));
}

static bool is_distrusted(const struct config *config, const struct record *record)
{
	for (size_t i = 0; i < json_array_size(record->workspace); i++)
		if (config_distrusts(config,
				     json_string_value(json_array_get(record->workspace, i))))
			return true;
	return record->action.cwd && config_distrusts(config, record->action.cwd);
}

void judge_init(struct judge *judge, const struct policy *policy, const struct record *record)
{
	const struct action *action = &record->action;

	judge->policy = policy;
	judge->record = record;
	judge->trusted = !is_distrusted(policy->config, record);
	workspace_init(&judge->workspace, record->workspace, action->cwd, policy->home,
		       policy->config);
	judge->assessor = (struct assessor){ .rules = policy->rules,
					     .destructive = policy->destructive,
					     .workspace = &judge->workspace,
					     .routine = judge->trusted && !policy->rules_alone,
					     .deletes_are_free = record->facts.deletes_are_free };
	script_init_action(&judge->script, action, &policy->config->wrappers);
	if (action->input && *action->input && reads_commands(&judge->script)) {
		script_release(&judge->script);
		script_init(&judge->script, action->input, NULL, &policy->config->wrappers);
	}
	assessment_make(&judge->assessment, &judge->script, &judge->assessor);
}

void judge_release(struct judge *judge)
{
	script_release(&judge->script);
	workspace_release(&judge->workspace);
}

/* Quotes only the words that the rule itself gives, so that no secret of the command is copied. */
static bool decide_by_rule(struct judgement *judgement, enum decision decision,
			   const struct assessment *assessment, const char *verb)
{
	const struct rule *rule = assessment->deciding->rule;
	const struct part *part = assessment->deciding->part;
	struct buf words = BUF_INIT;

	for (size_t i = 0; i < rule->length && words.len < QUOTED_MAX_BYTES; i++) {
		const struct pattern_choice *choice = &rule->pattern[i];
		const char *given = i ? part_word(part, i) : part_program(part);

		/* A possible match can stand further on. */
		for (size_t at = i + 1; !rules_choice_has(choice, given) && at < part->words.count;
		     at++)
			given = part_word(part, at);
		buf_add_text(&words, i ? " " : "");
		buf_add_text(&words, rules_choice_has(choice, given) ? given : choice->texts[0]);
	}
	buf_set_len(&words, text_cut(buf_text(&words), words.len, QUOTED_MAX_BYTES));
	judgement_set(judgement, decision, rule, "%s `%s`.", verb, buf_text(&words));
	buf_release(&words);
	return true;
}

static bool decide_by_sender(struct judgement *judgement, enum decision decision,
			     const struct restriction *restriction)
{
	judgement_set(judgement, decision, NULL, "%s",
		      restriction->reason ? restriction->reason : "A rule of the sender holds it.");
	text_copy(judgement->rule, sizeof(judgement->rule),
		  restriction->rule ? restriction->rule : "");
	return true;
}

static bool decide_as_routine(struct judgement *judgement, const char *reason)
{
	judgement_set(judgement, DECISION_ALLOW, NULL, "%s", reason);
	judgement->decider = DECIDER_ROUTINE;
	return true;
}

/* Takes what the policy says of a host, which may be NULL, if that is this decision. */
static bool decide_by_host(const struct judge *judge, const char *host, enum decision decision,
			   struct judgement *judgement)
{
	struct judgement of_host;

	if (!host || policy_judge_host(judge->policy, host, &of_host) != decision ||
	    (decision == DECISION_REVIEW && !of_host.prompted))
		return false;
	*judgement = of_host;
	return true;
}

static bool forbid_hosts(const struct judge *judge, struct judgement *judgement)
{
	const struct action *action = &judge->record->action;

	for (size_t i = 0; i < json_array_size(action->hosts); i++)
		if (decide_by_host(judge, json_string_value(json_array_get(action->hosts, i)),
				   DECISION_DENY, judgement))
			return true;
	return decide_by_host(judge, action->host, DECISION_DENY, judgement);
}

static bool forbid_paths(struct judge *judge, struct judgement *judgement)
{
	const struct action *action = &judge->record->action;
	struct strlist paths = STRLIST_INIT;
	bool denied = false;

	if (action->path)
		strlist_add(&paths, action->path);
	if (action->to)
		strlist_add(&paths, action->to);
	if (action->patch)
		action_add_patch_paths(action->patch, &paths);
	jsonx_add_texts(&paths, action->paths);
	for (size_t i = 0; i < paths.count && !denied; i++) {
		char *path = path_resolve(action->cwd, paths.items[i]);

		if (workspace_denies(&judge->workspace, path))
			denied = judgement_set(judgement, DECISION_DENY, NULL,
					       "The configuration denies %s.", path);
		free(path);
	}
	strlist_release(&paths);
	return denied;
}

/* Takes what the configuration says of a tool, if that is this decision. */
static bool decide_by_tool(const struct judge *judge, enum decision decision,
			   struct judgement *judgement)
{
	struct judgement of_tool = { 0 };

	if (!judge_tool(judge->policy, &judge->record->action, &of_tool) ||
	    of_tool.decision != decision)
		return false;
	*judgement = of_tool;
	return true;
}

/* A rule against `git push` holds for a push, whatever made it. */
static bool forbid_push(const struct judge *judge, struct judgement *judgement)
{
	struct word words[] = { { "git", 0 }, { "push", 0 } };
	const struct rule *rule = judge->record->action.push
					  ? rules_match(judge->policy->rules,
							&(struct words){ words, COUNT_OF(words) })
						    .strictest
					  : NULL;

	return rule && rule->decision == DECISION_DENY &&
	       judgement_set(judgement, DECISION_DENY, rule, "A rule forbids `git push`.");
}

/*
 * A run refuses a forbidden part as it starts, so a write or a connection that another program of
 * the line makes is not that part's. It is still reviewed, with the rule. A file that the shell
 * sources has no exec to refuse, and any program may be one of its own.
 */
static bool is_by_another_part(const struct judge *judge)
{
	const struct record *record = judge->record;
	json_t *json = json_pack("{sssO*}", "kind", "command", "command",
				 json_object_get(record->evidence, "caller"));
	bool has_other = false, sources = false;
	struct assessment assessment;
	struct action caller;
	struct script script;

	for (const struct part *part = judge->script.parts; part; part = part->next) {
		const bool forbidden =
			judge->assessment.parts[part->index].coverage == COVERAGE_FORBIDDEN;

		has_other |= !forbidden && !part_wraps(part);
		sources |= forbidden && text_list_has(". source eval", part_word(part, 0));
	}
	has_other = has_other && !sources &&
		    (record->action.kind == ACTION_FILE || record->action.kind == ACTION_NETWORK) &&
		    action_parse(&caller, json, ERROR_IGNORED) == 0;
	if (has_other) {
		script_init_action(&script, &caller, &judge->policy->config->wrappers);
		assessment_make(&assessment, &script, &judge->assessor);
		has_other = !script.error && assessment.coverage != COVERAGE_FORBIDDEN;
		script_release(&script);
	}
	json_decref(json);
	return has_other;
}

static bool forbid(struct judge *judge, struct judgement *judgement)
{
	const struct record *record = judge->record;
	const bool by_rule =
		judge->assessment.coverage == COVERAGE_FORBIDDEN && !is_by_another_part(judge);

	/* A rule for the very command says more than the sender's want of anyone to ask. */
	if (record->restriction.present && record->restriction.decision == DECISION_DENY &&
	    !(by_rule && record->action.kind == ACTION_COMMAND))
		return decide_by_sender(judgement, DECISION_DENY, &record->restriction);
	if (by_rule)
		return decide_by_rule(judgement, DECISION_DENY, &judge->assessment,
				      "A rule forbids");
	if (record->action.input && strlen(record->action.input) > RECORD_TERMINAL_INPUT_MAX_BYTES)
		return judgement_set(
			judgement, DECISION_DENY, NULL,
			"Terminal input of more than %d bytes is refused; send less at a time.",
			RECORD_TERMINAL_INPUT_MAX_BYTES);
	return decide_by_tool(judge, DECISION_DENY, judgement) || forbid_hosts(judge, judgement) ||
	       forbid_push(judge, judgement) || forbid_paths(judge, judgement);
}

/* Looks into the scripts that the command starts by name, as the evidence has them. */
static bool prompt_for_scripts(struct judge *judge, struct judgement *judgement)
{
	const json_t *scripts = judge->record->facts.scripts;
	struct assessor assessor = judge->assessor;
	bool held = false;

	assessor.deletes_are_free = false;
	for (size_t i = 0; i < json_array_size(scripts) && !held; i++) {
		const json_t *item = json_array_get(scripts, i);
		struct assessment assessment;
		struct script script;

		if (!text_is(jsonx_get_text(item, "kind"), "shell script") ||
		    !jsonx_get_text(item, "body"))
			continue;
		script_init(&script, jsonx_get_text(item, "body"), judge->record->action.cwd,
			    &judge->policy->config->wrappers);
		assessment_make(&assessment, &script, &assessor);
		if (assessment.coverage <= COVERAGE_PROMPT)
			held = decide_by_rule(judgement, DECISION_REVIEW, &assessment,
					      "A script that it starts has");
		script_release(&script);
	}
	return held;
}

static bool rule_names_file(const struct judge *judge, const char *path)
{
	for (const struct part *part = judge->script.parts; part; part = part->next) {
		const struct assessed_part *assessed = &judge->assessment.parts[part->index];

		for (size_t i = 1; assessed->matches_whole && i < part->words.count; i++)
			if (text_is(path_name(part_word(part, i)), path_name(path)))
				return judge->assessment.coverage == COVERAGE_ALLOWED;
	}
	return false;
}

/* A rule for `cat` does not speak for `cat .env`; one that spells that out does. */
static bool prompt_for_secret_file(const struct judge *judge, struct judgement *judgement)
{
	const json_t *files = judge->record->facts.secret_files;

	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *path = json_string_value(json_array_get(files, i));

		if (path && !rule_names_file(judge, path) &&
		    !config_is_unchecked(judge->policy->config))
			return judgement_set(judgement, DECISION_REVIEW, NULL,
					     "It names %.300s, which holds secrets.", path);
	}
	return false;
}

static bool prompt(struct judge *judge, struct judgement *judgement)
{
	const struct record *record = judge->record;
	const struct assessment *assessment = &judge->assessment;

	if (assessment->coverage == COVERAGE_FORBIDDEN)
		return decide_by_rule(judgement, DECISION_REVIEW, assessment,
				      "Another part of its command is the forbidden");
	if (assessment->coverage == COVERAGE_PROMPT)
		return decide_by_rule(judgement, DECISION_REVIEW, assessment,
				      "A rule asks for a review of");
	if (decide_by_host(judge, record->action.host, DECISION_REVIEW, judgement) ||
	    decide_by_tool(judge, DECISION_REVIEW, judgement))
		return true;
	if (record->restriction.present)
		return decide_by_sender(judgement, DECISION_REVIEW, &record->restriction);
	if (record->facts.agent_asks)
		return judgement_set(judgement, DECISION_REVIEW, NULL,
				     "The agent's own settings ask for a review.");
	if (prompt_for_secret_file(judge, judgement))
		return true;
	if (record->action.kind != ACTION_COMMAND)
		return false;
	if (assessment->coverage == COVERAGE_POSSIBLE)
		return decide_by_rule(judgement, DECISION_REVIEW, assessment,
				      "It cannot be ruled out that it runs");
	return prompt_for_scripts(judge, judgement);
}

static bool stays_inside(const struct record *record)
{
	enum action_kind kind = record->action.kind;

	return record->confined && (kind == ACTION_COMMAND || kind == ACTION_FILE ||
				    kind == ACTION_PATCH || kind == ACTION_TOOL);
}

static bool allow_by_rule(const struct judge *judge, struct judgement *judgement)
{
	return judge->assessment.coverage == COVERAGE_ALLOWED &&
	       decide_by_rule(judgement, DECISION_ALLOW, &judge->assessment, "A rule allows");
}

/* What crosses no boundary, and so needs no approval under any policy. */
static bool allow_without_approval(const struct judge *judge, struct judgement *judgement)
{
	const struct record *record = judge->record;

	if (text_is(record->action.input, ""))
		return decide_as_routine(judgement, "It writes nothing to the terminal.");
	if (record->facts.only_signs && record->action.kind == ACTION_COMMAND)
		return decide_as_routine(judgement,
					 "It only signs a commit or a tag, as git is set to.");
	if (decide_by_tool(judge, DECISION_ALLOW, judgement))
		return true;
	if (!stays_inside(record) || judge->script.error)
		return false;
	if (allow_by_rule(judge, judgement))
		return true;
	return judge->trusted &&
	       decide_as_routine(judgement, "It stays inside the sandbox, and no rule holds it.");
}

/* Keeps the rule that asked for the review, and adds its reason. */
static bool forbid_category(const struct config *config, enum category category,
			    struct judgement *judgement)
{
	if (config->asks[category])
		return false;
	struct judgement held = *judgement;
	char setting[64] = "is \"never\"";
	if (config->approval != APPROVAL_NEVER)
		snprintf(setting, sizeof(setting), "has %s = false",
			 record_category_names[category]);
	judgement_set(judgement, DECISION_DENY, NULL,
		      "It needs approval, and approval_policy %s.%s%s", setting,
		      *held.reason ? " " : "", held.reason);
	memcpy(judgement->rule, held.rule, sizeof(held.rule));
	return true;
}

/* A rule for `git commit` does not name the hook that it would take out of the sandbox. */
static bool runs_unnamed_code(const struct judge *judge)
{
	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (workspace_code_in_options(part) &&
		    !judge->assessment.parts[part->index].matches_whole)
			return true;
	return workspace_code_in_hooks(judge->record->facts.scripts);
}

/*
 * Only a rule for a `git push` speaks for a push, and for one that may lose history only if that
 * is spelled out: the command is then allowed only by a rule that names the destructive part.
 */
static bool names_push(const struct judge *judge)
{
	const struct record *record = judge->record;
	const bool adds =
		record->facts.push_only_adds || !json_object_get(record->action.push, "refs");

	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (part_is_among(part, "git", "push", NULL) &&
		    (adds ||
		     destructive_match(judge->policy->destructive, part, part->words.count)))
			return true;
	return false;
}

/* The push that follows is judged, so this needs no review where that can have one. */
static bool allow_before_push(const struct judge *judge, struct judgement *judgement)
{
	const struct record *record = judge->record;
	const struct config *config = judge->policy->config;

	return record->facts.before_push && record->action.only_reads && judge->trusted &&
	       record->ask != ASK_NOBODY && config->asks[record->category] &&
	       !record->restriction.present &&
	       !decide_by_host(judge, record->action.host, DECISION_REVIEW, judgement) &&
	       decide_as_routine(judgement, "It lists the refs of the repository's own remote, "
					    "before a push that is judged.");
}

/* Whether allow rules for the record's command speak for its action. */
static bool rules_reach(const struct judge *judge)
{
	const struct record_facts *facts = &judge->record->facts;
	enum action_kind kind = judge->record->action.kind;

	if (kind == ACTION_COMMAND)
		return facts->regular && !runs_unnamed_code(judge);
	return (kind == ACTION_FILE || kind == ACTION_NETWORK) && facts->regular &&
	       facts->trusted_executable && facts->unprotected &&
	       (!judge->record->action.push || names_push(judge));
}

static bool allow_routine(struct judge *judge, struct judgement *judgement)
{
	const struct action *action = &judge->record->action;
	bool routine =
		action->kind == ACTION_COMMAND && judge->assessment.coverage == COVERAGE_ROUTINE;

	if (action->kind == ACTION_FILE && action->op == FILE_READ && !action->subtree)
		routine = workspace_allows(&judge->workspace, &(struct part){ 0 },
					   &(struct word){ action->path, 0 }, USE_FILE);
	return routine && judge->trusted && judge->record->facts.regular &&
	       decide_as_routine(judgement, "It only reads ordinary files in the workspace.");
}

static void leave_open(const struct judge *judge, struct judgement *judgement)
{
	const char *why = judge->record->facts.irregular;

	if (!why)
		why = judge->assessment.why;
	if (!why && runs_unnamed_code(judge))
		why = "it runs a hook or program that the rule does not name";
	judgement->prompted = !judge->trusted || judge->workspace.hit_denied_path;
	if (!judge->trusted)
		judgement_set(judgement, DECISION_REVIEW, NULL,
			      "The project is untrusted, and no rule allows this.");
	else if (judge->record->action.kind == ACTION_COMMAND && why)
		judgement_set(judgement, DECISION_REVIEW, NULL, "No rule settles it: %s.", why);
	else
		judgement_set(judgement, DECISION_REVIEW, NULL, "No rule settles it.");
}

/* The first step that settles the record ends it. */
void judge_decide(struct judge *judge, struct judgement *judgement)
{
	const struct record *record = judge->record;
	const struct config *config = judge->policy->config;

	*judgement = (struct judgement){ .decision = DECISION_DENY };
	if (forbid(judge, judgement) || allow_before_push(judge, judgement))
		return;
	if (!text_is(record->action.input, "") && prompt(judge, judgement)) {
		judgement->prompted = true;
		if (!forbid_category(config, CATEGORY_RULES, judgement) && !stays_inside(record))
			forbid_category(config, record->category, judgement);
		return;
	}
	if (allow_without_approval(judge, judgement) ||
	    (!action_writes_as_user(&record->action) &&
	     decide_by_host(judge, record->action.host, DECISION_ALLOW, judgement)) ||
	    forbid_category(config, record->category, judgement) ||
	    (rules_reach(judge) && allow_by_rule(judge, judgement)) ||
	    allow_routine(judge, judgement))
		return;
	leave_open(judge, judgement);
}

/* A reason may quote a path, so it is the one that the masked record gets. */
static void mask_reason(const struct policy *policy, const struct record *record,
			struct judgement *judgement)
{
	json_t *json = record_show(record->json);
	struct judgement of_shown;
	struct record shown;

	record_init_like(&shown, record, json);
	policy_judge(policy, &shown, &of_shown);
	if (of_shown.decision == judgement->decision && text_is(of_shown.rule, judgement->rule))
		memcpy(judgement->reason, of_shown.reason, sizeof(judgement->reason));
	else if (!judgement->rule[0])
		text_copy(judgement->reason, sizeof(judgement->reason),
			  "The rules decide it by a part that is masked.");
	record_release(&shown);
	json_decref(json);
}

void policy_judge(const struct policy *policy, const struct record *record,
		  struct judgement *judgement)
{
	struct judge judge;

	judge_init(&judge, policy, record);
	judge_decide(&judge, judgement);
	judge_release(&judge);
	if (json_object_get(record->json, "masked"))
		mask_reason(policy, record, judgement);
}
