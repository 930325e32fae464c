/*
 * audit suggest. It reads the history three times: to collect the rules that reviews speak for, to
 * strike each allow that any denial ever matches, and to count what the rest would have done.
 */
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/rules/load.h"
#include "reviewer/cli/audit/candidate.h"
#include "reviewer/cli/audit/past.h"
#include "reviewer/cli/audit/proposal.h"
#include "reviewer/cli/audit/verb.h"

enum { LEAST_REVIEWS = 3, SHOWN_CHANGES = 20 };

struct survey {
	struct policy *policy; /* as configured, and for the last reading with the allows too */
	struct map seen;       /* line -> candidate */
	struct candidate **chosen;
	size_t count, capacity;
	struct rules *matcher; /* line N holds chosen[N - 1] */
	struct progress progress;
	bool read_any;
};

/* One review, on its way past each chosen rule that matches it. */
struct meeting {
	struct survey *survey;
	const struct past *past;
	enum ruling ruling;
	void (*meet)(struct candidate *candidate, const struct meeting *meeting);
};

static bool was(const struct past *past, const char *word)
{
	return text_is(audit_verdict_word(past->row), word);
}

static void vote(struct survey *survey, const char *line, const struct past *past)
{
	struct candidate *candidate = map_get(&survey->seen, line);
	const char *risk = doc_get_text(past->row, "risk");

	if (!candidate) {
		candidate = mem_alloc(sizeof(*candidate) + strlen(line) + 1);
		memcpy(candidate->line, line, strlen(line) + 1);
		candidate->allows = was(past, "allowed");
		map_put(&survey->seen, line, candidate);
	}
	/* Above low risk an allow rests on the user's words, which a rule cannot see. */
	candidate->barred |= candidate->allows && risk && !text_is(risk, "low");
	if (++candidate->reviews != LEAST_REVIEWS)
		return;
	candidate->changes = json_array();
	survey->chosen =
		mem_grow(survey->chosen, survey->count, &survey->capacity, sizeof(candidate));
	survey->chosen[survey->count++] = candidate;
}

static int collect(void *arg, const struct past *page, size_t count, struct error *err)
{
	struct survey *survey = arg;

	(void)err;
	for (const struct past *past = page; past < page + count; past++) {
		struct strlist lines = STRLIST_INIT;
		struct judgement judgement;
		struct hearing hearing;

		if (!past_decided_by(past, "model human cache") ||
		    !text_is(doc_get_text(past->row, "status"), "decided"))
			continue;
		hearing_init(&hearing, survey->policy, &past->record);
		hearing_judge(&hearing, &judgement);
		if (judgement.ruling == RULING_REVIEW)
			(was(past, "allowed") ? proposal_add_allows
					      : proposal_add_forbids)(&hearing, &lines);
		for (size_t i = 0; i < lines.count; i++)
			vote(survey, lines.items[i], past);
		strlist_release(&lines);
		hearing_release(&hearing);
	}
	survey->read_any |= count > 0;
	past_advance(&survey->progress, count);
	return 0;
}

static void on_match(const struct rule *rule, bool by_name, void *arg)
{
	const struct meeting *meeting = arg;
	struct candidate *candidate = meeting->survey->chosen[rule->line - 1];

	(void)by_name;
	if (candidate->last_row != meeting->past->row)
		meeting->meet(candidate, meeting);
	candidate->last_row = meeting->past->row;
}

static void bar(struct candidate *candidate, const struct meeting *meeting)
{
	(void)meeting;
	candidate->barred |= candidate->allows;
}

static void meet_host(struct meeting *meeting, const char *host)
{
	const struct rule *rule = host ? rules_match_host(meeting->survey->matcher, host) : NULL;

	if (rule)
		on_match(rule, false, meeting);
}

static void meet_rules(struct survey *survey, const struct past *page, size_t count,
		       void (*meet)(struct candidate *, const struct meeting *))
{
	/* The rows of the page before are gone, and these may have their addresses. */
	for (size_t i = 0; i < survey->count; i++)
		survey->chosen[i]->last_row = NULL;
	for (const struct past *past = page; past < page + count; past++) {
		const struct action *action = &past->record.action;
		struct meeting meeting = { survey, past, .meet = meet };
		struct judgement judgement;
		struct hearing hearing;

		hearing_init(&hearing, survey->policy, &past->record);
		hearing_judge(&hearing, &judgement);
		meeting.ruling = judgement.ruling;
		meet_host(&meeting, action->host);
		for (size_t i = 0; meet == bar && i < json_array_size(action->hosts); i++)
			meet_host(&meeting, json_string_value(json_array_get(action->hosts, i)));
		for (const struct part *part = hearing.script.parts; part; part = part->next)
			rules_each_match(survey->matcher, &part->words, NAMING_CODEX, on_match,
					 &meeting);
		hearing_release(&hearing);
	}
}

static int vet(void *survey, const struct past *page, size_t count, struct error *err)
{
	(void)err;
	meet_rules(survey, page, count, bar);
	return 0;
}

static void credit(struct candidate *candidate, const struct meeting *meeting)
{
	const struct past *past = meeting->past;

	if (past_decided_by(past, "window") ||
	    (candidate->allows && meeting->ruling != RULING_ALLOW))
		return;
	if (was(past, candidate->allows ? "allowed" : "denied"))
		candidate->saved += past_decided_by(past, "model human");
	else if (candidate->changed++ < SHOWN_CHANGES)
		json_array_append_new(candidate->changes,
				      json_pack("{sO? ss? sO?}", "id",
						json_object_get(past->row, "id"), "was",
						audit_verdict_word(past->row), "summary",
						json_object_get(past->row, "summary")));
}

static int weigh(void *arg, const struct past *page, size_t count, struct error *err)
{
	struct survey *survey = arg;

	(void)err;
	meet_rules(survey, page, count, credit);
	past_advance(&survey->progress, count);
	return 0;
}

static int load_chosen(const struct survey *survey, struct rules *rules, bool allows_only,
		       struct error *err)
{
	struct buf text = BUF_INIT;
	int rc;

	for (size_t i = 0; i < survey->count; i++)
		if (!allows_only || (survey->chosen[i]->allows && !survey->chosen[i]->barred))
			buf_printf(&text, "%s\n", survey->chosen[i]->line);
	rc = load_rules_text(rules, "the suggestions", buf_text(&text), text.len, err);
	buf_release(&text);
	return rc;
}

/* Whatever the filters select: a denial from last year counts too. */
static int vet_all_denials(struct survey *survey, struct audit_source *source, struct error *err)
{
	struct audit_query selected = source->query;
	int rc = -1;

	source->query = (struct audit_query){ .tenant = selected.tenant };
	if (audit_source_set(source, AUDIT_DENIED, "true", err) == 0 &&
	    audit_source_set(source, AUDIT_STATUS, "decided", err) == 0)
		rc = past_read(source, vet, survey, err);
	audit_query_release(&source->query);
	source->query = selected;
	return rc;
}

static void report(struct survey *survey, const struct audit_command *command)
{
	progress_wipe();
	if (!survey->read_any)
		audit_say_empty(command);
	else if (!candidate_print_all(survey->chosen, survey->count, command->json))
		fputs("approvd: these reviews suggest no rule\n", stderr);
}

int audit_verb_suggest(struct audit_command *command, struct error *err)
{
	struct audit_source *source = &command->source;
	struct survey survey = { .matcher = rules_new() };
	int rc = -1;

	if (policy_load(&survey.policy, source->config, err) == 0 &&
	    past_count(source, 2, &survey.progress, err) == 0 &&
	    past_read(source, collect, &survey, err) == 0 &&
	    load_chosen(&survey, survey.matcher, false, err) == 0 &&
	    vet_all_denials(&survey, source, err) == 0 &&
	    load_chosen(&survey, survey.policy->rules, true, err) == 0 &&
	    (rc = past_read(source, weigh, &survey, err)) == 0)
		report(&survey, command);
	map_release(&survey.seen, candidate_free);
	free(survey.chosen);
	rules_free(survey.matcher);
	policy_free(survey.policy);
	return rc;
}
