/* Which rule a past review supports, as a line of a rules file. No I/O. */
#pragma once

#include "policy/rules/judge.h"

/*
 * For an action that was allowed: its host, or for each part of its command that no rule covers,
 * the program and subcommand. Only for a short list of those, none of which runs a script.
 */
void propose_rules_allows(const struct judge *judge, struct strlist *lines);
/*
 * For one that was denied: its host, or if only one part of its command can have been the cause,
 * that part's subcommand, the same with its first option, and all of its words.
 */
void propose_rules_forbids(const struct judge *judge, struct strlist *lines);
