/* The match and not_match examples of a prefix rule. */
#pragma once

#include "policy/rules/rules.h"
#include "policy/rules/starlark.h"

/*
 * Fails, quoting the example, unless it matches the rule or does not, as expected. An example is a
 * list of words, or a string that is split as a shell would, without expansions or operators.
 */
MUST_CHECK int example_check(const struct value *example, bool expected, const struct rules *rules,
			     const struct rule *rule, struct error *err);
