#include "policy/rules/hidden_match.h"

#include "policy/base/text.h"
#include "policy/rules/destructive.h"
#include "policy/rules/readonly_commands.h"
#include "policy/shell/part.h"
#include "policy/shell/wrapper_table.h"

enum { WORDS_MAX_COUNT = 32 }; /* that are looked at */

#define RUN_NO_OPERAND "git man tldr info help mkdir touch tee cp mv ln chmod make pgrep pkill ps"

static const struct rule *restricting(const struct assessor *assessor, struct words words)
{
	const struct rule *rule = rules_match(assessor->rules, &words).strictest;

	if (rule && rule->decision != DECISION_ALLOW)
		return rule;
	return assessor->destructive
		       ? destructive_match(assessor->destructive, &(struct part){ .words = words },
					   words.count)
		       : NULL;
}

static const struct rule *as_wrapper(const struct assessor *assessor, const struct part *part,
				     size_t at)
{
	if (at + 2 > part->words.count || text_list_has(RUN_NO_OPERAND, part_program(part)))
		return NULL;
	return restricting(assessor,
			   (struct words){ part->words.items + at, part->words.count - at });
}

/* The program by its bare name, followed by the words from an index on. */
static const struct rule *as_subcommand(const struct assessor *assessor, const struct part *part,
					size_t at)
{
	struct word items[WORDS_MAX_COUNT] = { { part_program(part), 0 } };
	struct words words = { items, 1 };
	const struct rule *rule;

	while (at < part->words.count && words.count < WORDS_MAX_COUNT)
		items[words.count++] = part->words.items[at++];
	rule = rules_match(assessor->rules, &words).strictest;
	return rule && rule->decision != DECISION_ALLOW ? rule : NULL;
}

/* cargo takes its toolchain as +name. */
static bool is_option(const struct part *part, size_t at)
{
	return at && (*part_word(part, at) == '-' || *part_word(part, at) == '+');
}

const struct rule *hidden_match_find(const struct assessor *assessor, const struct part *part)
{
	const struct rule *rule = NULL;
	bool leading = true;
	size_t named;

	if (part->words.count && strchr(part_word(part, 0), '/'))
		rule = as_subcommand(assessor, part, 1);
	if (part->words.count < 3 || (part->next && part->next->wrapper == part) ||
	    text_is(part_program(part), "echo") || readonly_commands_find(part) ||
	    wrapper_table_find(NULL, part, &named))
		return rule;
	for (size_t at = 1; !rule && at < part->words.count && at < WORDS_MAX_COUNT; at++) {
		/* Whether an option takes a value is not known, so both are tried. */
		leading &= at == 1 || is_option(part, at - 1) || is_option(part, at - 2);
		if (leading || text_is(part_word(part, at - 1), "--"))
			rule = as_wrapper(assessor, part, at);
		if (!rule && leading && at > 1)
			rule = as_subcommand(assessor, part, at);
	}
	return rule;
}
