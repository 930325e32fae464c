/* A person's "always allow" and "always block", written as rules. Safe across processes. */
#pragma once

#include "policy/action.h"

#define REMEMBER_FILE "default.rules"

/*
 * Whether rules can name the action: a host, or a command whose words are all known. For a file
 * action it is the command behind it.
 */
bool remember_is_possible(const struct action *action);
/* Fills an empty list with those rules, each up to its decision; or leaves it empty. */
void remember_find_rules(const struct action *action, struct strlist *heads);
/*
 * Appends such rules to that file in folder, making both if need be. The file is replaced in
 * one step, so a reader sees all of the change or none. A policy that is loaded does not change.
 */
MUST_CHECK int remember_rules(const char *folder, const struct strlist *heads, bool allow,
			      struct error *err);
