#include "policy/rules/judge.h"

struct hit {
	const struct rule *rule;
	const struct part *part;
	bool by_name;
};

struct hits {
	struct hit *items;
	size_t count, capacity;
	struct map seen;
	const struct part *part;
	enum decision weakest; /* what is less strict is left out */
};

static void add_hit(const struct rule *rule, bool by_name, void *arg)
{
	struct hits *hits = arg;
	char key[48];

	snprintf(key, sizeof(key), "%p %zu", (const void *)rule, hits->part->index);
	if (rule->decision > hits->weakest || map_put(&hits->seen, key, hits))
		return;
	hits->items = mem_grow(hits->items, hits->count, &hits->capacity, sizeof(*hits->items));
	hits->items[hits->count++] = (struct hit){ rule, hits->part, by_name };
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *one = left, *other = right;

	if (one->part != other->part)
		return one->part->index < other->part->index ? -1 : 1;
	return (one->rule->index > other->rule->index) - (one->rule->index < other->rule->index);
}

static json_t *describe(const struct hit *hit)
{
	json_t *match = json_object(), *prefix = json_array();

	for (size_t i = 0; i < hit->rule->length && i < hit->part->words.count; i++)
		json_array_append_new(prefix,
				      jsonx_text(!i && hit->by_name ? part_program(hit->part)
								    : part_word(hit->part, i)));
	json_object_set_new(match, "matchedPrefix", prefix);
	jsonx_set_text(match, "decision", record_decision_names[hit->rule->decision]);
	jsonx_set_text(match, "resolvedProgram", hit->by_name ? part_word(hit->part, 0) : NULL);
	jsonx_set_text(match, "justification", hit->rule->justification);
	return json_pack("{s:o}", "prefixRuleMatch", match);
}

static void collect(struct hits *hits, const struct judge *judge, bool resolve)
{
	const struct rules *rules = judge->policy->rules;
	bool is_argv = judge->record->action.argv;

	for (const struct part *part = judge->script.parts; part; part = part->next) {
		const struct assessed_part *assessed = &judge->assessment.parts[part->index];

		if (part->dormant)
			continue;
		hits->part = part;
		hits->weakest = DECISION_ALLOW;
		if (is_argv && !part->index)
			rules_each_match(rules, &part->words, resolve ? NAMING_CODEX : NAMING_EXACT,
					 add_hit, hits);
		hits->weakest = is_argv ? DECISION_REVIEW : DECISION_ALLOW;
		rules_each_match(rules, &part->words, NAMING_SAFE, add_hit, hits);
		if (assessed->coverage <= COVERAGE_PROMPT)
			add_hit(assessed->rule, false, hits);
	}
}

json_t *execpolicy_report(const struct judge *judge, bool resolve)
{
	json_t *list = json_array(), *report = json_pack("{s:o}", "matchedRules", list);
	enum decision decision = DECISION_ALLOW;
	struct hits hits = { 0 };

	collect(&hits, judge, resolve);
	if (hits.count)
		qsort(hits.items, hits.count, sizeof(*hits.items), compare_hits);
	for (size_t i = 0; i < hits.count; i++) {
		json_array_append_new(list, describe(&hits.items[i]));
		if (hits.items[i].rule->decision < decision)
			decision = hits.items[i].rule->decision;
	}
	if (hits.count && (decision != DECISION_ALLOW || judge->record->action.argv ||
			   judge->assessment.coverage == COVERAGE_ALLOWED))
		jsonx_set_text(report, "decision", record_decision_names[decision]);
	map_release(&hits.seen, NULL);
	free(hits.items);
	return report;
}
