/*
 * What a git command will need, going by its words and by git's configuration files. The answers
 * only choose the way that a command is tried first: the sandbox and the reviewer still decide.
 */
#pragma once

#include "policy/shell/script.h"

enum reach { REACH_LOCAL, REACH_NETWORK, REACH_SSH };

/* Of the URL that the command names, or else of the farthest remote that it may mean. */
enum reach git_needs_reach(const struct part *part);
bool git_needs_signs(const struct part *part);
/* The .git folder at or above the command's folder, for the caller to free; or NULL. */
MUST_CHECK char *git_needs_folder(const struct part *part);
