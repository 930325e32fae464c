/*
 * audit suggest. It reads the history three times: to collect the rules that reviews support, to
 * drop each allow that any denial ever matches, and to count what the rest would have done.
 */
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/rules/rules.h"
#include "reviewer/cli/audit/past_review.h"
#include "reviewer/cli/audit/propose_rules.h"
#include "reviewer/cli/audit/subcommand.h"

enum { LEAST_REVIEWS = 3, SHOWN_CHANGES = 20 };

/* A rule that may be suggested. */
struct candidate {
	bool allows;
	bool disqualified;
	size_t reviews; /* that support it */
	size_t saved, changed;
	json_t *changes;
	const json_t *last_row; /* so that a list with two matching parts counts once */
	char line[];
};

struct suggester {
	struct policy *policy; /* as configured, and for the last reading with the allows too */
	struct map seen;       /* line -> candidate */
	struct candidate **chosen;
	size_t count, capacity;
	struct rules *matcher; /* line N holds chosen[N - 1] */
	struct progress progress;
	bool read_any;
};

/* A review, and what to do with each chosen rule that matches it. */
struct rule_match {
	struct suggester *suggester;
	const struct past_review *past;
	bool allowed_by_rule;
	void (*on_candidate)(struct candidate *candidate, const struct rule_match *match);
};

static bool was(const struct past_review *past, const char *word)
{
	return text_is(audit_verdict_word(past->row), word);
}

static void add_support(struct suggester *suggester, const char *line,
			const struct past_review *past)
{
	struct candidate *candidate = map_get(&suggester->seen, line);
	const char *risk = doc_get_text(past->row, "risk");

	if (!candidate) {
		candidate = mem_alloc(sizeof(*candidate) + strlen(line) + 1);
		memcpy(candidate->line, line, strlen(line) + 1);
		candidate->allows = was(past, "allowed");
		map_put(&suggester->seen, line, candidate);
	}
	/* Above low risk an allow rests on the user's words, which a rule cannot see. */
	candidate->disqualified |= candidate->allows && risk && !text_is(risk, "low");
	if (++candidate->reviews != LEAST_REVIEWS)
		return;
	candidate->changes = json_array();
	suggester->chosen = mem_grow(suggester->chosen, suggester->count, &suggester->capacity,
				     sizeof(candidate));
	suggester->chosen[suggester->count++] = candidate;
}

static int collect(void *arg, const struct past_review *page, size_t count, struct error *err)
{
	struct suggester *suggester = arg;

	(void)err;
	for (const struct past_review *past = page; past < page + count; past++) {
		struct strlist lines = STRLIST_INIT;
		struct judgement judgement;
		struct judge judge;

		if (!past_review_decided_by(past, "model human cache") ||
		    !text_is(doc_get_text(past->row, "status"), "decided"))
			continue;
		judge_init(&judge, suggester->policy, &past->record);
		judge_decide(&judge, &judgement);
		if (judgement.decision == DECISION_REVIEW)
			(was(past, "allowed") ? propose_rules_allows
					      : propose_rules_forbids)(&judge, &lines);
		for (size_t i = 0; i < lines.count; i++)
			add_support(suggester, lines.items[i], past);
		strlist_release(&lines);
		judge_release(&judge);
	}
	suggester->read_any |= count > 0;
	past_review_advance(&suggester->progress, count);
	return 0;
}

static void on_match(const struct rule *rule, bool by_name, void *arg)
{
	const struct rule_match *match = arg;
	struct candidate *candidate = match->suggester->chosen[rule->line - 1];

	(void)by_name;
	if (candidate->last_row != match->past->row)
		match->on_candidate(candidate, match);
	candidate->last_row = match->past->row;
}

static void disqualify(struct candidate *candidate, const struct rule_match *match)
{
	(void)match;
	candidate->disqualified |= candidate->allows;
}

static void match_host(struct rule_match *match, const char *host)
{
	const struct rule *rule = host ? rules_match_host(match->suggester->matcher, host) : NULL;

	if (rule)
		on_match(rule, false, match);
}

static void match_rules(struct suggester *suggester, const struct past_review *page, size_t count,
			void (*on_candidate)(struct candidate *, const struct rule_match *))
{
	/* The rows of the page before are gone, and these may have their addresses. */
	for (size_t i = 0; i < suggester->count; i++)
		suggester->chosen[i]->last_row = NULL;
	for (const struct past_review *past = page; past < page + count; past++) {
		const struct action *action = &past->record.action;
		struct rule_match match = { suggester, past, .on_candidate = on_candidate };
		struct judgement judgement;
		struct judge judge;

		judge_init(&judge, suggester->policy, &past->record);
		judge_decide(&judge, &judgement);
		match.allowed_by_rule =
			judgement.decision == DECISION_ALLOW && judgement.decider == DECIDER_RULE;
		match_host(&match, action->host);
		for (size_t i = 0; on_candidate == disqualify && i < json_array_size(action->hosts);
		     i++)
			match_host(&match, json_string_value(json_array_get(action->hosts, i)));
		for (const struct part *part = judge.script.parts; part; part = part->next)
			rules_each_match(suggester->matcher, &part->words, NAMING_CODEX, on_match,
					 &match);
		judge_release(&judge);
	}
}

static int check_denials(void *suggester, const struct past_review *page, size_t count,
			 struct error *err)
{
	(void)err;
	match_rules(suggester, page, count, disqualify);
	return 0;
}

static void count_effect(struct candidate *candidate, const struct rule_match *match)
{
	const struct past_review *past = match->past;

	if (past_review_decided_by(past, "window") ||
	    (candidate->allows && !match->allowed_by_rule))
		return;
	if (was(past, candidate->allows ? "allowed" : "denied"))
		candidate->saved += past_review_decided_by(past, "model human");
	else if (candidate->changed++ < SHOWN_CHANGES)
		json_array_append_new(candidate->changes,
				      json_pack("{sO? ss? sO?}", "id",
						json_object_get(past->row, "id"), "was",
						audit_verdict_word(past->row), "summary",
						json_object_get(past->row, "summary")));
}

static int count_effects(void *arg, const struct past_review *page, size_t count, struct error *err)
{
	struct suggester *suggester = arg;

	(void)err;
	match_rules(suggester, page, count, count_effect);
	past_review_advance(&suggester->progress, count);
	return 0;
}

static int load_chosen(const struct suggester *suggester, struct rules *rules, bool allows_only,
		       struct error *err)
{
	struct buf text = BUF_INIT;
	int rc;

	for (size_t i = 0; i < suggester->count; i++)
		if (!allows_only ||
		    (suggester->chosen[i]->allows && !suggester->chosen[i]->disqualified))
			buf_printf(&text, "%s\n", suggester->chosen[i]->line);
	rc = load_rules_text(rules, "the suggestions", buf_text(&text), text.len, err);
	buf_release(&text);
	return rc;
}

/* Whatever the filters select: a denial from last year counts too. */
static int check_all_denials(struct suggester *suggester, struct audit_source *source,
			     struct error *err)
{
	struct audit_query selected = source->query;
	int rc = -1;

	source->query = (struct audit_query){ .tenant = selected.tenant };
	if (audit_source_set(source, AUDIT_DENIED, "true", err) == 0 &&
	    audit_source_set(source, AUDIT_STATUS, "decided", err) == 0)
		rc = past_review_read(source, check_denials, suggester, err);
	audit_query_release(&source->query);
	source->query = selected;
	return rc;
}

static void candidate_free(void *candidate)
{
	json_decref(((struct candidate *)candidate)->changes);
	free(candidate);
}

static void print_candidate(const struct candidate *candidate)
{
	printf("# Calls saved: %zu. Verdicts changed: %zu.\n", candidate->saved,
	       candidate->changed);
	for (size_t i = 0; i < json_array_size(candidate->changes); i++) {
		const json_t *change = json_array_get(candidate->changes, i);

		audit_print_line("#   %s was %s: %s", doc_get_text(change, "id"),
				 doc_get_text(change, "was"), doc_get_text(change, "summary"));
	}
	printf("%s\n\n", candidate->line);
}

static void print_candidate_json(const struct candidate *candidate)
{
	json_t *json = json_pack("{ss ss sI sI sO}", "rule", candidate->line, "decision",
				 candidate->allows ? "allow" : "forbidden", "saved",
				 (json_int_t)candidate->saved, "changed",
				 (json_int_t)candidate->changed, "changes", candidate->changes);

	doc_print(stdout, json);
	json_decref(json);
}

static int most_saved_first(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return a->saved == b->saved ? strcmp(a->line, b->line) : a->saved > b->saved ? -1 : 1;
}

static bool is_worthwhile(const struct candidate *candidate)
{
	return !candidate->disqualified &&
	       candidate->saved > (candidate->allows ? 0 : 2 * candidate->changed);
}

/* Whether the same rule for fewer of the same words is among the lines. */
static bool is_covered(const struct candidate *candidate, const struct map *lines)
{
	const char *line = candidate->line, *end = strrchr(line, ']');
	bool covered = false;

	for (const char *at = line; end && !covered && (at = strstr(at + 1, "\", \""));) {
		char *shorter = mem_printf("%.*s%s", (int)(at + 1 - line), line, end);

		covered = map_get(lines, shorter);
		free(shorter);
	}
	return covered;
}

/* Prints those that are worth a rule, most saved first, and returns how many. Sorts the array. */
static size_t candidate_print_all(struct candidate **candidates, size_t count, bool json)
{
	struct map lines = { 0 };
	size_t shown = 0;

	if (count)
		qsort(candidates, count, sizeof(*candidates), most_saved_first);
	for (size_t i = 0; i < count; i++)
		if (is_worthwhile(candidates[i]))
			map_put(&lines, candidates[i]->line, candidates[i]);
	for (size_t i = 0; i < count; i++) {
		if (is_worthwhile(candidates[i]) && !is_covered(candidates[i], &lines)) {
			(json ? print_candidate_json : print_candidate)(candidates[i]);
			shown++;
		}
	}
	map_release(&lines, NULL);
	return shown;
}

static void report(struct suggester *suggester, const struct audit_command *command)
{
	progress_wipe();
	if (!suggester->read_any)
		audit_say_empty(command);
	else if (!candidate_print_all(suggester->chosen, suggester->count, command->json))
		fputs("approvd: these reviews suggest no rule\n", stderr);
}

int audit_run_suggest(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	struct suggester suggester = { .matcher = rules_new() };
	int rc = -1;

	if (policy_load(&suggester.policy, source->config, err) == 0 &&
	    past_review_count(source, 2, &suggester.progress, err) == 0 &&
	    past_review_read(source, collect, &suggester, err) == 0 &&
	    load_chosen(&suggester, suggester.matcher, false, err) == 0 &&
	    check_all_denials(&suggester, source, err) == 0 &&
	    load_chosen(&suggester, suggester.policy->rules, true, err) == 0 &&
	    (rc = past_review_read(source, count_effects, &suggester, err)) == 0)
		report(&suggester, command);
	map_release(&suggester.seen, candidate_free);
	free(suggester.chosen);
	rules_free(suggester.matcher);
	policy_free(suggester.policy);
	return rc;
}
