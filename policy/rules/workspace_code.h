/*
 * Whether a command may run code that the sandbox can write: a test, a build file, a hook. Outside
 * the sandbox, that takes a review of that one run or a rule that names the runner. No I/O.
 */
#pragma once

#include "policy/rules/workspace.h"

/* By its text. False only for the programs that are known to start nothing. */
bool workspace_code_in_part(struct workspace *workspace, const struct part *part);
/* Whether the part's assignments can choose what its program runs or loads. */
bool workspace_code_in_assignments(struct workspace *workspace, const struct part *part);
/* Whether the part is git, with an option or operand that gives it a program to run. */
bool workspace_code_in_git(const struct part *part);
/* Whether the evidence's scripts have a git hook, or one that an install or a publish runs. */
bool workspace_code_in_hooks(const json_t *scripts);
