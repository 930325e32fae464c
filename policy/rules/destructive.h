/* The built-in rules, which hold destructive commands for review however their options are spelt.
 */
#pragma once

#include "policy/rules/rules.h"

MUST_CHECK int destructive_load(struct rules *rules, struct error *err);
/* The first of those rules that the part's first word_count words match, or NULL. */
const struct rule *destructive_match(const struct rules *rules, const struct part *part,
				     size_t word_count);
