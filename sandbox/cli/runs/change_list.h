/* Changed files as a list that a person can read, however many they are. */
#pragma once

#include "sandbox/cli/runs/run_summary.h"

/*
 * A new array of {"path", "change"} for the user's own files among changes, or else for the others.
 * To stay within limit, a folder may stand for what is below it, with "files" as their number, and
 * a last entry with no path for the rest. Git's refs have a limit of their own. *count is the
 * number of files.
 */
MUST_CHECK json_t *change_list_describe(const struct run_summary *summary,
					const struct run_changes *changes, bool own, size_t limit,
					size_t *count);
