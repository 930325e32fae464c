/* The uncommitted work in a repository, from its index and the sizes and times of its files. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

/*
 * Sets "modified", "deleted" and "untracked_or_ignored", each a count with a few names, and
 * "staged" when the index may differ from the last commit. A file that was only touched counts as
 * modified. Sets "incomplete" instead when the index cannot be read or a limit is reached.
 */
void uncommitted_describe(const struct repository *repository, json_t *out);
