/*
 * Ties an escalated command to its caller's terminal. A terminal that was made inside is typed on
 * by the sandbox, whichever descriptor it comes as, so the command never holds one and each input
 * is reviewed. The user's own needs no review; it is relayed only to be a controlling terminal.
 */
#pragma once

#include "sandbox/backend/sandbox.h"

struct terminal;

struct escalation_pty {
	/* The caller sets these, which are borrowed. */
	struct ask *ask; /* NULL to review nothing */
	json_t *command;
	int caller; /* a socket whose hanging up ends a review */

	int outer;
	struct relay *relay; /* NULL when none is needed; the caller starts and frees it */
};

/* Changes the launch's stdio and session, if they need a relay. users may be NULL. */
MUST_CHECK int escalation_pty_attach(struct escalation_pty *pty, const struct terminal *users,
				     struct launch *launch, struct error *err);
