/* Which rule a past review speaks for, as a line of a rules file. No I/O. */
#pragma once

#include "policy/rules/hearing.h"

/*
 * For an action that was allowed: its host, or for each part of its command that no rule covers,
 * the program and subcommand. Never for what runs code that its arguments or the workspace supply.
 */
void proposal_add_allows(const struct hearing *hearing, struct strlist *lines);
/* For one that was denied: its host, or its command if only one part can have been the cause. */
void proposal_add_forbids(const struct hearing *hearing, struct strlist *lines);
