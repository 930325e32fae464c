/* What answers a running sandbox: the broker, the proxy and the control socket. Main thread only.
 */
#pragma once

#include "sandbox/supervisor/escalation.h"
#include "sandbox/supervisor/hook_service.h"

struct sandbox;
struct run_setup;
struct user_input;

/* Zeroed, none has been started. */
struct services {
	/* The caller sets these, and they outlive the rest. */
	const struct run_setup *setup;
	struct ask *ask;
	struct inspector_client *inspector;
	struct terminal *terminal;
	struct user_input *user_input;
	bool log_denials;
	struct sandbox *_Atomic sandbox; /* once it is launched */

	struct commands *commands;
	struct broker *broker;
	struct network *network;
	struct control *control;
	struct escalation_service escalation;
	struct hook_service hook;
	struct control_handler handlers[3];
};

/* Makes all that can fail for a reason the user can mend, so that the command need not start. */
MUST_CHECK int services_init(struct services *services, struct error *err);
/* Serves services->sandbox. Until then, what the command asks for waits. */
MUST_CHECK int services_start(struct services *services, struct error *err);
/* Starts the proxy and the control socket. Most commands use neither, so wait for a caller. */
MUST_CHECK int services_listen(struct services *services, struct error *err);
/* Waits for the threads: end the sandbox and close the ask first. */
void services_release(struct services *services);
