/*
 * The supervisor's end of `approvd escalate`: reviews one command, and runs it in a sandbox that
 * has the host's network and credentials, with the caller's stdio and the launcher's environment.
 * Once it has started, each byte from the caller is a signal to pass on. Hanging up ends the
 * command.
 */
#pragma once

#include "sandbox/supervisor/control.h"

enum { ESCALATION_REFUSED = 126, ESCALATION_NOT_FOUND = 127 };

/* The handler's argument. All of it is borrowed. */
struct escalation_service {
	const struct plan *plan;
	struct inspector_client *inspector;
	struct ask *ask;
	struct commands *commands;
	struct terminal *terminal; /* or NULL */
	bool unreviewed;           /* the run has no sandbox and no approvals */
};

/* The handler of CONTROL_ESCALATE. */
MUST_CHECK int escalation_handle(void *service, struct control_request *request, struct error *err);
