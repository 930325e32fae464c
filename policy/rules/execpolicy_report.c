#include "policy/rules/judge.h"

struct hit {
	const struct rule *rule;
	bool by_name;
};

/* The rules that one part matches. */
struct hits {
	struct hit *items;
	size_t count, capacity;
	struct map seen;
	enum decision weakest; /* what is less strict is left out */
};

static void add_hit(const struct rule *rule, bool by_name, void *arg)
{
	struct hits *hits = arg;
	char key[48];

	snprintf(key, sizeof(key), "%p", (const void *)rule);
	if (rule->decision > hits->weakest || map_put(&hits->seen, key, hits))
		return;
	hits->items = mem_grow(hits->items, hits->count, &hits->capacity, sizeof(*hits->items));
	hits->items[hits->count++] = (struct hit){ rule, by_name };
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *one = left, *other = right;

	return (one->rule->index > other->rule->index) - (one->rule->index < other->rule->index);
}

static json_t *describe(const struct hit *hit, const struct part *part)
{
	json_t *match = json_object(), *prefix = json_array();

	for (size_t i = 0; i < hit->rule->length && i < part->words.count; i++)
		json_array_append_new(prefix, jsonx_text(!i && hit->by_name ? part_program(part)
									    : part_word(part, i)));
	json_object_set_new(match, "matchedPrefix", prefix);
	jsonx_set_text(match, "decision", record_decision_names[hit->rule->decision]);
	jsonx_set_text(match, "resolvedProgram", hit->by_name ? part_word(part, 0) : NULL);
	jsonx_set_text(match, "justification", hit->rule->justification);
	return json_pack("{s:o}", "prefixRuleMatch", match);
}

/* Appends the part's matches in the order of the rules. Lowers *decision to the strictest. */
static void add_matches(json_t *list, enum decision *decision, const struct judge *judge,
			const struct part *part, bool resolve)
{
	const struct assessed_part *assessed = &judge->assessment.parts[part->index];
	const struct rules *rules = judge->policy->rules;
	bool is_argv = judge->record->action.argv;
	struct hits hits = { .weakest = DECISION_ALLOW };

	if (is_argv && !part->index)
		rules_each_match(rules, &part->words, resolve ? NAMING_CODEX : NAMING_EXACT,
				 add_hit, &hits);
	hits.weakest = is_argv ? DECISION_REVIEW : DECISION_ALLOW;
	rules_each_match(rules, &part->words, NAMING_SAFE, add_hit, &hits);
	if (assessed->coverage <= COVERAGE_PROMPT)
		add_hit(assessed->rule, false, &hits);
	if (hits.count)
		qsort(hits.items, hits.count, sizeof(*hits.items), compare_hits);
	for (size_t i = 0; i < hits.count; i++) {
		json_array_append_new(list, describe(&hits.items[i], part));
		if (hits.items[i].rule->decision < *decision)
			*decision = hits.items[i].rule->decision;
	}
	map_release(&hits.seen, NULL);
	free(hits.items);
}

json_t *execpolicy_report(const struct judge *judge, bool resolve)
{
	json_t *list = json_array(), *report = json_pack("{s:o}", "matchedRules", list);
	enum decision decision = DECISION_ALLOW;

	for (const struct part *part = judge->script.parts; part; part = part->next)
		if (!part->dormant)
			add_matches(list, &decision, judge, part, resolve);
	if (json_array_size(list) && (decision != DECISION_ALLOW || judge->record->action.argv ||
				      judge->assessment.coverage == COVERAGE_ALLOWED))
		jsonx_set_text(report, "decision", record_decision_names[decision]);
	return report;
}
