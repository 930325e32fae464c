/* A person's "always allow" and "always block", written as rules. Safe across processes. */
#pragma once

#include "policy/action.h"

/*
 * Whether rules can name the action: a host, or a command whose words are all known. For a file
 * action it is the command behind it.
 */
bool remember_is_possible(const struct action *action);
/* Fills an empty list with those rules, each up to its decision; or leaves it empty. */
void remember_find_rules(const struct action *action, struct strlist *heads);
/* Fails unless the text of a rules file loads. arg is not used. */
MUST_CHECK int remember_check(void *arg, const char *path, const char *text, struct error *err);
/*
 * Appends such rules to default.rules in folder, making both if need be. The file is replaced in
 * one step, so a reader sees all of the change or none. A policy that is loaded does not change.
 * This parses nothing itself: check is remember_check(), or has another process run that.
 */
MUST_CHECK int remember_rules(const char *folder, const struct strlist *heads, bool allow,
			      int (*check)(void *, const char *, const char *, struct error *),
			      void *arg, struct error *err);
