/* When an earlier allow covers a record. No I/O; safe from any thread. */
#pragma once

#include "policy/rules/judge.h"

/*
 * Returns whether any earlier allow may settle the record: not if it is destructive, may take a
 * file's content anywhere, or may run workspace code outside the sandbox.
 *
 * Adds one key, a hex digest, for each part of a command that is not routine: its subcommand,
 * folder, assignments, evidence, and the arguments that can raise the risk. Store them all on a
 * low-risk allow; a later command is covered when all of its keys are stored. With none, only an
 * exact repeat counts. The caller scopes them by policy, thread, turn and user words.
 */
bool reuse_keys(const struct policy *policy, const struct record *record, struct strlist *keys);
