/*
 * The supervisor's end of an agent's hook. Any process inside can call the hook, so its event goes
 * to the inspector unread, and this does for the inspector the few things that take authority.
 * Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/control.h"

/* The handler's argument. All of it is borrowed. */
struct hook_service {
	struct inspector_client *inspector;
	struct ask *ask;
	struct commands *commands;
	struct user_input *user_input;
};

/* The handler of CONTROL_HOOK. Blocks while a review lasts. */
MUST_CHECK int hook_service_handle(void *service, struct control_request *request,
				   struct error *err);
