/* A file loads or gives an error that names it, and each rule that loads matches its own words. */
#include "policy/rules/rules.h"
#include "tests/fuzz/target.h"

static void check_rule(const struct rules *rules, const struct rule *rule)
{
	struct words words = { mem_alloc(rule->length * sizeof(struct word)), rule->length };
	const struct rule *found;

	for (size_t i = 0; i < rule->length; i++)
		words.items[i].text = rule->pattern[i].texts[rule->pattern[i].count - 1];
	found = rules_match(rules, &words).strictest;
	if (!found || found->decision < rule->decision)
		abort();
	free(words.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rules *rules = rules_new();
	struct error err;

	if (load_rules_text(rules, "f", (const char *)data, size, &err) < 0) {
		if (!text_starts(err.text, "f:"))
			abort();
	} else {
		for (const struct rule *rule = rules->first; rule; rule = rule->next)
			if (rule->pattern)
				check_rule(rules, rule);
	}
	rules_free(rules);
	return 0;
}
