/*
 * Decides whether a command may cross: which standing grant covers a need, and failing that, which
 * one record honestly says what the command is doing. The command's grants are locked throughout.
 */
#pragma once

#include "sandbox/broker/crossing.h"

struct ask;
struct command;

struct permit {
	const struct plan *plan;
	const struct view *view;
	const char *home; /* resolved; no subtree reaches it */
	struct ask *ask;
	const struct command *command;
};

/* The crossing's first need that no grant covers, or NULL. */
const struct need *permit_find_lack(const struct permit *permit, const struct crossing *crossing);
/*
 * Has a need reviewed, unless it is refused already or quietly. Returns 0 once a grant is added,
 * and otherwise the call's answer. The files may have changed meanwhile: look at them again.
 */
MUST_CHECK int permit_request(const struct permit *permit, const struct crossing *crossing,
			      const struct need *need);
