/* What would let the sandbox choose a program for git to run, even as `git status`. */
#pragma once

#include "sandbox/inspector/evidence/evidence.h"

/* For git in a folder: the path that the sandbox controls, for the caller to free; or NULL. */
MUST_CHECK char *git_exec_paths_find(const char *folder, const struct evidence_view *view);
