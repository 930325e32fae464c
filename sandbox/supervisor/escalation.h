/*
 * The supervisor's end of `approvd escalate`: reviews one command, and runs it in the wide sandbox
 * with the caller's stdio and the launcher's environment.
 *
 * The request is {"why", "command", "cwd"} with three descriptors. Notices are {"starting": true},
 * which the caller answers with a byte, and {"stopped": SIGNAL}. The reply is {"status"}, with
 * "advice" if the command did not run; or for a mere read {"inside": ARGV}, which the caller runs.
 * Each further byte from the caller is a signal to pass on. Hanging up ends the command.
 */
#pragma once

#include "sandbox/supervisor/control.h"

enum { ESCALATION_REFUSED = 126, ESCALATION_NOT_FOUND = 127 };

/* The handler's argument. All of it is borrowed. */
struct escalation_services {
	const struct config *config;
	const struct plan *plan;
	struct ask *ask;
	struct commands *commands;
	struct terminal *terminal; /* or NULL */
	bool unreviewed;           /* the run has no sandbox and no approvals */
};

MUST_CHECK json_t *escalation_handle(void *services, const struct control_request *request,
				     struct error *err);
