/*
 * The rules judge a command by its text. This finds what on disk would make that wrong: a link that
 * leads out of the workspace, a secret under a searched folder, a program that the sandbox can
 * rewrite, a repository whose configuration runs programs.
 */
#pragma once

#include "policy/shell/script.h"
#include "sandbox/inspector/evidence/evidence.h"

/* A phrase for the caller to free, or NULL if there is nothing of the kind. */
MUST_CHECK char *disk_check(const struct action *action, const struct script *script,
			    const struct evidence_view *view);
