/* Matches builtin.rules, which hold destructive commands however their options are spelt. */
#pragma once

#include "policy/rules/rules.h"
#include "policy/shell/script.h"

/* The first of those rules that the part's first word_count words match, or NULL. */
const struct rule *destructive_match(const struct rules *rules, const struct part *part,
				     size_t word_count);
