#include "policy/rules/assessment.h"

#include "policy/base/text.h"
#include "policy/rules/destructive.h"
#include "policy/rules/environment.h"
#include "policy/rules/routine.h"
#include "policy/rules/suspicion.h"
#include "policy/shell/part.h"

static void set_coverage(struct finding *finding, enum coverage coverage, const struct rule *rule)
{
	finding->coverage = coverage;
	finding->rule = rule;
}

/* A rule for `rm -rf build` does not name `rm -rf build ~`. */
static bool adds_targets(const struct part *part, const struct rule *allow)
{
	return text_is(part_program(part), "rm") && allow->length < part->words.count &&
	       *part_word(part, allow->length - 1) != '-';
}

/* A built-in rule gives way to an allow rule that names the destructive command itself. */
static const struct rule *match_destructive(const struct assessor *assessor,
					    const struct part *part, const struct match *match,
					    const struct finding *outer)
{
	const struct rule *rule;

	if (!assessor->destructive || (outer && outer->spelt_out))
		return NULL;
	rule = destructive_match(assessor->destructive, part, part->words.count);
	if (rule && match->allow && !adds_targets(part, match->allow) &&
	    destructive_match(assessor->destructive, part, match->allow->length) == rule)
		return NULL;
	return rule;
}

static bool find_hold(struct finding *finding, const struct assessor *assessor,
		      const struct match *match, const struct finding *outer)
{
	const struct rule *rule = match->strictest;

	if (!rule || rule->decision == DECISION_ALLOW)
		rule = match_destructive(assessor, finding->part, match, outer);
	if (rule && !finding->part->dormant)
		set_coverage(finding,
			     rule->decision == DECISION_DENY ? COVERAGE_FORBIDDEN : COVERAGE_PROMPT,
			     rule);
	else if (rule || match->possible)
		set_coverage(finding, COVERAGE_POSSIBLE, rule ? rule : match->possible);
	return finding->rule;
}

static bool rule_gives(const struct rule *rule, const struct part *part, const struct word *word)
{
	for (size_t i = 0; rule && i < rule->length; i++)
		if (part->words.items[i].text == word->text)
			return true;
	return false;
}

/* Judges what surrounds the words. Returns why it rules out an allow, or NULL. */
static const char *check_surroundings(struct finding *finding, struct workspace *workspace,
				      const struct rule *allow)
{
	const struct part *part = finding->part;

	finding->has_effects = text_is(part_program(part), "nohup");
	for (size_t i = 0; i < part->assignments.count; i++) {
		const struct word *assignment = &part->assignments.items[i];
		enum effect effect = environment_effect(workspace, part, assignment);

		if (effect == EFFECT_CHANGES && !rule_gives(allow, part, assignment))
			return "an assignment can change what runs";
		finding->has_effects |= effect != EFFECT_NONE;
	}
	for (const struct redirect *each = part->redirects; each; each = each->next) {
		if (each->path.flags & WORD_PIPE ||
		    (!each->path.flags && text_is(each->path.text, "/dev/null")))
			continue;
		if (!workspace_allows(workspace, part, &each->path,
				      each->writes ? USE_WRITE : USE_FILE))
			return "a redirection leads to something other than an ordinary file in "
			       "the workspace";
		finding->has_effects |= each->writes;
	}
	return NULL;
}

/* Returns why an allow rule that matches does not cover the part, or NULL. */
static const char *check_allow(const struct part *part, const struct workspace *workspace,
			       const struct part *first)
{
	for (size_t i = 0; i < part->words.count; i++)
		if (part->words.items[i].flags & WORD_UNKNOWN)
			return "one of its words is not known";
	if (part->cwd == first->cwd ? part->cwd || !workspace->cwd
				    : part->cwd && workspace_relative(workspace, part->cwd))
		return NULL;
	return "it runs in a folder outside the workspace";
}

static void find_cover(struct finding *finding, const struct assessor *assessor,
		       const struct rule *allow, const struct part *first)
{
	const struct part *part = finding->part;
	const char *shortfall = allow ? check_allow(part, assessor->workspace, first) : NULL;

	finding->why = check_surroundings(finding, assessor->workspace, allow);
	set_coverage(finding, COVERAGE_NONE, allow);
	if (finding->why)
		return;
	if (allow && !shortfall) {
		finding->coverage = COVERAGE_ALLOWED;
		finding->cover = allow->length > part->inner_at ? allow : NULL;
		finding->spelt_out = finding->cover && allow->length == part->words.count;
	} else if (part->transparent) {
		set_coverage(finding, COVERAGE_WRAPPER, NULL);
	} else {
		finding->why = assessor->routine || text_is(part_word(part, 0), "cd")
				       ? routine_objection(assessor->workspace, part)
				       : "routine reads do not count here";
		if (!finding->why)
			set_coverage(finding, COVERAGE_ROUTINE, NULL);
		else if (shortfall)
			finding->why = shortfall;
	}
}

static void assess_part(struct finding *finding, const struct assessor *assessor,
			const struct finding *outer, const struct part *first)
{
	struct match match = rules_match(assessor->rules, &finding->part->words);
	const struct rule *suspected;

	if (find_hold(finding, assessor, &match, outer))
		return;
	if (outer && outer->cover) {
		set_coverage(finding, COVERAGE_ALLOWED, outer->cover);
		finding->cover = outer->cover;
		finding->spelt_out = outer->spelt_out;
		return;
	}
	find_cover(finding, assessor, match.allow, first);
	if (finding->coverage != COVERAGE_NONE && finding->coverage != COVERAGE_ALLOWED)
		return;
	suspected = suspicion_find(assessor, finding->part);
	if (suspected && !finding->spelt_out)
		set_coverage(finding, COVERAGE_POSSIBLE, suspected);
}

/* Whether one allow rule gives the whole command word for word, and so also what is in doubt. */
static bool is_spelt_out(const struct assessment *assessment, const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next)
		if (!assessment->findings[part->index].spelt_out || (part->index && !part->wrapper))
			return false;
	return script->count > 1 && !script->doubted_outside;
}

/* An effect needs an allow rule: on its own part, or on one that the part wraps or precedes. */
static const struct finding *find_bare_effect(const struct assessment *assessment,
					      const struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		const struct finding *finding = &assessment->findings[i];

		if (finding->has_effects && (finding->coverage == COVERAGE_ROUTINE ||
					     assessment->coverage != COVERAGE_ALLOWED))
			return finding;
	}
	return NULL;
}

static void open_whole(struct assessment *assessment, const struct finding *deciding,
		       const char *why)
{
	assessment->coverage = COVERAGE_NONE;
	assessment->deciding = deciding;
	assessment->why = why;
}

static void conclude(struct assessment *assessment, const struct script *script)
{
	const struct finding *effect = find_bare_effect(assessment, script);

	if (assessment->coverage < COVERAGE_NONE)
		return;
	if (script->error)
		open_whole(assessment, NULL, script->error);
	else if (assessment->coverage == COVERAGE_NONE)
		assessment->why = assessment->deciding->why;
	else if (script->doubt && !is_spelt_out(assessment, script))
		open_whole(assessment, NULL, script->doubt);
	else if (effect)
		open_whole(assessment, effect,
			   "it writes a file or changes a setting, and no allow rule covers that");
	else if (assessment->coverage == COVERAGE_WRAPPER)
		open_whole(assessment, NULL, "it runs no command");
}

void assessment_make(struct assessment *assessment, struct script *script,
		     const struct assessor *assessor)
{
	struct finding *findings =
		arena_alloc(&script->arena, (script->count + 1) * sizeof(*findings));

	*assessment = (struct assessment){ .findings = findings, .coverage = COVERAGE_WRAPPER };
	for (const struct part *part = script->parts; part; part = part->next) {
		struct finding *finding = &findings[part->index];

		finding->part = part;
		assess_part(finding, assessor,
			    part->wrapper ? &findings[part->wrapper->index] : NULL, script->parts);
		if (finding->coverage < assessment->coverage) {
			assessment->coverage = finding->coverage;
			assessment->deciding = finding;
		}
	}
	conclude(assessment, script);
}
