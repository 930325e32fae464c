#include "sandbox/cli/run/rule_filter.h"

#include "policy/known/subcommands.h"

void rule_filter_add(struct exec_filter *filter, const char *program, const char *second)
{
	struct strlist spellings = STRLIST_INIT;

	if (second)
		subcommands_add_spellings(path_name(program), second, &spellings);
	else
		exec_filter_add(filter, program, NULL);
	for (size_t i = 0; i < spellings.count; i++)
		exec_filter_add(filter, program, spellings.items[i]);
	strlist_release(&spellings);
}

void rule_filter_fill(struct exec_filter *filter, const struct rules *rules)
{
	for (const struct rule *rule = rules->first; rule; rule = rule->next) {
		const struct pattern_choice *first = rule->pattern;

		if (rule->decision == DECISION_ALLOW || !first)
			continue;
		/* Every pair of two long choices would take a time that grows as their product. */
		const bool by_second =
			rule->length > 1 && (first->count < 16 || first[1].count < 16);
		for (size_t i = 0; i < first->count; i++)
			for (size_t j = 0; j < (by_second ? first[1].count : 1); j++)
				rule_filter_add(filter, first->texts[i],
						by_second ? first[1].texts[j] : NULL);
	}
}
