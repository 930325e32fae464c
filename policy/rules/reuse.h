/*
 * When a low-risk allow of one command also covers another: the same subcommands, in the same
 * folder, behind the same assignments, with arguments that cannot raise the risk. No I/O; safe from
 * any thread.
 */
#pragma once

#include "policy/rules/judge.h"

/*
 * Whether any earlier allow may settle the record. Not if it is destructive, may take a file's
 * content anywhere, or may run workspace code outside the sandbox.
 */
bool reuse_is_possible(const struct policy *policy, const struct record *record);
/*
 * Adds one key, a hex digest, for each part of a command that is not routine. Store them all on a
 * low-risk allow; a later command is covered when all of its keys are stored. Adds none when the
 * record can neither give nor take such cover: then only an exact repeat counts. Keys include the
 * evidence that bears on a part. The caller scopes them by policy, thread, turn and user words.
 */
void reuse_keys(const struct policy *policy, const struct record *record, struct strlist *keys);
