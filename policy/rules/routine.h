/* Whether one command provably only reads ordinary files in the workspace. No I/O. */
#pragma once

#include "policy/rules/workspace.h"

/* NULL if it does, else why that is not proved. Assignments and redirections are not looked at. */
const char *routine_why_not(struct workspace *workspace, const struct part *part);
