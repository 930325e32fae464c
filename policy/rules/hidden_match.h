/* Commands that match no prompt or forbidden rule by their words, and yet may be what one means. */
#pragma once

#include "policy/rules/assessment.h"

/*
 * The rule that the part would match if its program were a wrapper (`rtk git push`), if it had no
 * options before its subcommand (`npm --silent publish`), or if its path did not count. Or NULL.
 */
const struct rule *hidden_match_find(const struct assessor *assessor, const struct part *part);
