/* Which deletes need no review under `run`. Safe from any thread. */
#pragma once

struct action;
struct inspector;

/*
 * Whether the command has parts that a built-in rule holds, and each of them only deletes what is
 * disposable, in the sense of losses.h. Its other parts, and all other rules, are the judge's.
 */
bool free_delete_covers(const struct inspector *inspector, const struct action *command);
