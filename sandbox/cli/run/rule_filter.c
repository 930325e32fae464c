#include "sandbox/cli/run/rule_filter.h"

#include "policy/known/subcommands.h"

void rule_filter_add(struct exec_filter *filter, const char *program, const char *second)
{
	struct strlist programs = STRLIST_INIT, spellings = STRLIST_INIT;

	if (!second) {
		exec_filter_add(filter, program, NULL);
		return;
	}
	subcommands_add_programs(program, &programs);
	subcommands_add_spellings(path_name(program), second, &spellings);
	for (size_t i = 0; i < programs.count; i++)
		for (size_t j = 0; j < spellings.count; j++)
			exec_filter_add(filter, programs.items[i], spellings.items[j]);
	strlist_release(&programs);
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
