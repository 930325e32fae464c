#include "policy/rules/assessment.h"

#include "policy/known/subcommands.h"
#include "policy/rules/readonly_commands.h"

static bool has_option(const struct part *part, const char *option)
{
	for (size_t i = 1; i < part->words.count; i++)
		if (text_is(part_word(part, i), option))
			return true;
	if (option[0] != '-' || text_is(option, "--"))
		return false;
	if (option[1] == '-')
		return part_has_option(part, 0, option + 2);
	return !option[2] && part_has_option(part, option[1], NULL);
}

static bool matches_in_any_order(const struct rule *rule, const struct part *part)
{
	size_t at = 1;

	for (const struct pattern_choice *choice = rule->pattern + 1;
	     choice < rule->pattern + rule->length; choice++) {
		bool found = false;

		if (choice->texts[0][0] == '-') {
			for (size_t i = 0; i < choice->count && !found; i++)
				found = has_option(part, choice->texts[i]);
		} else {
			while (at < part->words.count && *part_word(part, at) == '-')
				at++;
			found = rules_choice_has(choice, part_word(part, at++));
		}
		if (!found)
			return false;
	}
	return true;
}

/* Exceptions that no pattern can express: a dry run, and a restore of the index alone. */
static bool is_harmless(const struct part *part)
{
	if (part_is_among(part, "git", "restore", NULL))
		return (part_has_option(part, 0, "staged") || text_is(part_word(part, 2), "-S")) &&
		       !has_option(part, "--worktree") && !has_option(part, "-W");
	return part_is_among(part, "git", "clean", NULL) && !has_option(part, "-f") &&
	       !has_option(part, "--force") &&
	       (has_option(part, "-n") || has_option(part, "--dry-run"));
}

/* `find -exec rm` and `xargs rm` do what `find -delete` does. */
static bool deletes_what_is_found(const struct part *part)
{
	return text_list_has("rm unlink", part_program(part)) && part->wrapper &&
	       text_list_has("find fd fdfind xargs", part_program(part->wrapper));
}

const struct rule *destructive_match(const struct rules *rules, const struct part *part,
				     size_t word_count)
{
	struct part start = { .words = { part->words.items, word_count } };
	struct word forced[] = { { "git", 0 }, { "push", 0 }, { "--force", 0 } };
	struct word found[] = { { "find", 0 }, { "-delete", 0 } };
	const char *program = part_program(&start);
	bool is_git = text_is(program, "git");

	/* git with options of its own is judged by the part within it. */
	if (!rules || (is_git && (word_count < 2 || *part_word(&start, 1) == '-')))
		return NULL;
	/* `git push origin +main` forces, and `git push origin :old` deletes. */
	if (is_git && text_is(part_word(&start, 1), "push") && part_has_argument(&start, "+* :*"))
		start.words = (struct words){ forced, COUNT_OF(forced) };
	if (word_count == part->words.count && deletes_what_is_found(part))
		start.words = (struct words){ found, COUNT_OF(found) };
	program = text_starts(program, "mkfs.") ? "mkfs" : part_program(&start);
	for (const struct rule *rule = rules->first; rule; rule = rule->next)
		if (rules_choice_has(rule->pattern, program) && matches_in_any_order(rule, &start))
			return is_harmless(&start) ? NULL : rule;
	return NULL;
}

bool destructive_only_deletes(const struct part *part)
{
	return text_list_has("rm find", part_program(part)) ||
	       part_is_among(part, "git", "clean", NULL);
}

enum { WORDS_MAX_COUNT = 32 }; /* that are looked at */

#define RUN_NO_OPERAND "git man tldr info help mkdir touch tee cp mv ln chmod make pgrep pkill ps"

static const struct rule *restricting_rule(const struct rules *rules, const struct words *words)
{
	const struct rule *rule = rules_match(rules, words).strictest;

	return rule && rule->decision != DECISION_ALLOW ? rule : NULL;
}

static const struct rule *as_wrapper(const struct assessor *assessor, const struct part *part,
				     size_t at)
{
	struct part inner = { .words = { part->words.items + at, part->words.count - at } };

	if (inner.words.count < 2 || text_list_has(RUN_NO_OPERAND, part_program(part)))
		return NULL;
	const struct rule *rule = restricting_rule(assessor->rules, &inner.words);
	return rule ? rule : destructive_match(assessor->destructive, &inner, inner.words.count);
}

/* The program by its bare name, followed by the words from an index on. */
static const struct rule *as_subcommand(const struct assessor *assessor, const struct part *part,
					size_t at)
{
	struct word items[WORDS_MAX_COUNT] = { { part_program(part), 0 } };
	struct words words = { items, 1 };

	while (at < part->words.count && words.count < WORDS_MAX_COUNT)
		items[words.count++] = part->words.items[at++];
	return restricting_rule(assessor->rules, &words);
}

/* Either may be NULL. Of two that are as strict, the first. */
static const struct rule *stricter(const struct rule *one, const struct rule *other)
{
	return other && (!one || other->decision < one->decision) ? other : one;
}

/* The rule that the part matches as its program reads it: `npm -s pub` is `npm publish`. */
static const struct rule *in_plain_form(const struct assessor *assessor, const struct part *part)
{
	char name[SUBCOMMAND_NAME_SIZE];
	size_t at = subcommands_find(part_program(part), &part->words, name);

	if (!at)
		return NULL;
	struct word items[WORDS_MAX_COUNT] = { { NULL, 0 }, { name, 0 } };
	struct words words = { items, 2 };
	while (++at < part->words.count && words.count < WORDS_MAX_COUNT)
		items[words.count++] = part->words.items[at];
	struct strlist programs = STRLIST_INIT;
	const struct rule *strictest = NULL;
	subcommands_add_programs(part_word(part, 0), &programs);
	for (size_t i = 0; i < programs.count; i++) {
		items[0].text = programs.items[i];
		strictest = stricter(strictest, restricting_rule(assessor->rules, &words));
	}
	strlist_release(&programs);
	return strictest;
}

/* cargo takes its toolchain as +name. */
static bool is_option(const struct part *part, size_t at)
{
	return at && (*part_word(part, at) == '-' || *part_word(part, at) == '+');
}

/*
 * The rule that the part would match if its program were a wrapper (`rtk git push`), if it had no
 * options before its subcommand (`npm --silent publish`), or if its path did not count. Or NULL.
 */
static const struct rule *find_hidden_match(const struct assessor *assessor,
					    const struct part *part)
{
	const struct rule *rule = NULL;
	bool leading = true;

	if (part->words.count && strchr(part_word(part, 0), '/'))
		rule = as_subcommand(assessor, part, 1);
	if (part->words.count < 3 || part_wraps(part) || text_is(part_program(part), "echo") ||
	    readonly_commands_find(part) || part_is_wrapper(part))
		return rule;
	const bool plain = subcommands_find(part_program(part), &part->words,
					    (char[SUBCOMMAND_NAME_SIZE]){ 0 });
	for (size_t at = 1; !rule && at < part->words.count && at < WORDS_MAX_COUNT; at++) {
		/* Whether an option takes a value is not known, so both are tried. */
		leading &= at == 1 || is_option(part, at - 1) || is_option(part, at - 2);
		if (leading || text_is(part_word(part, at - 1), "--"))
			rule = as_wrapper(assessor, part, at);
		if (!rule && leading && at > 1 && !plain)
			rule = as_subcommand(assessor, part, at);
	}
	return rule;
}

static void set_coverage(struct assessed_part *assessed, enum coverage coverage,
			 const struct rule *rule)
{
	assessed->coverage = coverage;
	assessed->rule = rule;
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
					    const struct assessed_part *outer)
{
	if ((outer && outer->matches_whole) ||
	    (assessor->deletes_are_free && destructive_only_deletes(part)))
		return NULL;
	const struct rule *rule = destructive_match(assessor->destructive, part, part->words.count);
	if (rule && match->allow && !adds_targets(part, match->allow) &&
	    destructive_match(assessor->destructive, part, match->allow->length) == rule)
		return NULL;
	return rule;
}

static bool find_restricting_rule(struct assessed_part *assessed, const struct assessor *assessor,
				  const struct match *match, const struct assessed_part *outer)
{
	const struct rule *rule =
		stricter(match->strictest, in_plain_form(assessor, assessed->part));

	if (!rule || rule->decision == DECISION_ALLOW)
		rule = match_destructive(assessor, assessed->part, match, outer);
	if (rule && !assessed->part->dormant)
		set_coverage(assessed,
			     rule->decision == DECISION_DENY ? COVERAGE_FORBIDDEN : COVERAGE_PROMPT,
			     rule);
	else if (rule || match->possible)
		set_coverage(assessed, COVERAGE_POSSIBLE, rule ? rule : match->possible);
	return assessed->rule;
}

static bool rule_gives(const struct rule *rule, const struct part *part, const struct word *word)
{
	for (size_t i = 0; rule && i < rule->length; i++)
		if (part->words.items[i].text == word->text)
			return true;
	return false;
}

/* Checks assignments and redirections. Returns why they rule out an allow, or NULL. */
static const char *check_assignments_and_redirections(struct assessed_part *assessed,
						      struct workspace *workspace,
						      const struct rule *allow)
{
	const struct part *part = assessed->part;

	assessed->has_effects = text_is(part_program(part), "nohup");
	for (size_t i = 0; i < part->assignments.count; i++) {
		const struct word *assignment = &part->assignments.items[i];
		enum effect effect = workspace_assignment_effect(workspace, part, assignment);

		if (effect == EFFECT_CHANGES && !rule_gives(allow, part, assignment))
			return "an assignment can change what runs";
		assessed->has_effects |= effect != EFFECT_NONE;
	}
	for (const struct redirect *each = part->redirects; each; each = each->next) {
		if (each->path.flags & WORD_PIPE ||
		    (!each->path.flags && text_is(each->path.text, "/dev/null")))
			continue;
		if (!workspace_allows(workspace, part, &each->path,
				      each->writes ? USE_WRITE : USE_FILE))
			return "a redirection leads to something other than an ordinary file in "
			       "the workspace";
		assessed->has_effects |= each->writes;
	}
	return NULL;
}

/* Returns why an allow rule that matches does not cover the part, or NULL. */
static const char *check_allow(const struct part *part, const struct workspace *workspace,
			       const struct part *first)
{
	if (part_has_unknown_word(part))
		return "one of its words is not known";
	if (part->cwd == first->cwd ? part->cwd || !workspace->cwd
				    : part->cwd && workspace_relative(workspace, part->cwd))
		return NULL;
	return "it runs in a folder outside the workspace";
}

static void find_allow(struct assessed_part *assessed, const struct assessor *assessor,
		       const struct rule *allow, const struct part *first)
{
	const struct part *part = assessed->part;
	const char *why_not = allow ? check_allow(part, assessor->workspace, first) : NULL;

	assessed->why = check_assignments_and_redirections(assessed, assessor->workspace, allow);
	set_coverage(assessed, COVERAGE_NONE, allow);
	if (assessed->why)
		return;
	if (allow && !why_not) {
		assessed->coverage = COVERAGE_ALLOWED;
		assessed->cover = allow->length > part->inner_at ? allow : NULL;
		assessed->matches_whole = assessed->cover && allow->length == part->words.count;
	} else if (part->transparent) {
		set_coverage(assessed, COVERAGE_WRAPPER, NULL);
	} else {
		assessed->why = assessor->routine || text_is(part_word(part, 0), "cd")
					? routine_why_not(assessor->workspace, part)
					: "routine reads do not count here";
		if (!assessed->why)
			set_coverage(assessed, COVERAGE_ROUTINE, NULL);
		else if (why_not)
			assessed->why = why_not;
	}
}

static void assess_part(struct assessed_part *assessed, const struct assessor *assessor,
			const struct assessed_part *outer, const struct part *first)
{
	struct match match = rules_match(assessor->rules, &assessed->part->words);

	if (find_restricting_rule(assessed, assessor, &match, outer))
		return;
	if (outer && outer->cover) {
		set_coverage(assessed, COVERAGE_ALLOWED, outer->cover);
		assessed->cover = outer->cover;
		assessed->matches_whole = outer->matches_whole;
		return;
	}
	find_allow(assessed, assessor, match.allow, first);
	if (assessed->coverage != COVERAGE_NONE && assessed->coverage != COVERAGE_ALLOWED)
		return;
	const struct rule *hidden = find_hidden_match(assessor, assessed->part);
	if (hidden && !assessed->matches_whole)
		set_coverage(assessed, COVERAGE_POSSIBLE, hidden);
}

/* A rule that gives the whole command word for word also covers what the reader doubts. */
static bool is_matched_whole(const struct assessment *assessment, const struct script *script)
{
	for (const struct part *part = script->parts; part; part = part->next)
		if (!assessment->parts[part->index].matches_whole ||
		    (part->index && !part->wrapper))
			return false;
	return script->count > 1 && !script->doubted_outside;
}

/* An effect needs an allow rule: on its own part, or on one that the part wraps or precedes. */
static const struct assessed_part *find_bare_effect(const struct assessment *assessment,
						    const struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		const struct assessed_part *assessed = &assessment->parts[i];

		if (assessed->has_effects && (assessed->coverage == COVERAGE_ROUTINE ||
					      assessment->coverage != COVERAGE_ALLOWED))
			return assessed;
	}
	return NULL;
}

static void leave_uncovered(struct assessment *assessment, const struct assessed_part *deciding,
			    const char *why)
{
	assessment->coverage = COVERAGE_NONE;
	assessment->deciding = deciding;
	assessment->why = why;
}

static void conclude(struct assessment *assessment, const struct script *script)
{
	const struct assessed_part *effect = find_bare_effect(assessment, script);

	if (assessment->coverage < COVERAGE_NONE)
		return;
	if (script->error)
		leave_uncovered(assessment, NULL, script->error);
	else if (assessment->coverage == COVERAGE_NONE)
		assessment->why = assessment->deciding->why;
	else if (script->doubt && !is_matched_whole(assessment, script))
		leave_uncovered(assessment, NULL, script->doubt);
	else if (effect)
		leave_uncovered(
			assessment, effect,
			"it writes a file or changes a setting, and no allow rule covers that");
	else if (assessment->coverage == COVERAGE_WRAPPER)
		leave_uncovered(assessment, NULL, "it runs no command");
}

void assessment_make(struct assessment *assessment, struct script *script,
		     const struct assessor *assessor)
{
	struct assessed_part *parts =
		arena_alloc(&script->arena, (script->count + 1) * sizeof(*parts));

	*assessment = (struct assessment){ .parts = parts, .coverage = COVERAGE_WRAPPER };
	for (const struct part *part = script->parts; part; part = part->next) {
		struct assessed_part *assessed = &parts[part->index];

		assessed->part = part;
		assess_part(assessed, assessor, part->wrapper ? &parts[part->wrapper->index] : NULL,
			    script->parts);
		if (assessed->coverage < assessment->coverage) {
			assessment->coverage = assessed->coverage;
			assessment->deciding = assessed;
		}
	}
	conclude(assessment, script);
}
