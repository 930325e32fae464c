/*
 * connect() where Landlock cannot tell the host's sockets from the sandbox's. No mount stands
 * behind this call, so it never continues: the broker connects the caller's socket to its own copy
 * of the address. Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/broker/call.h"

struct plan;
struct sandbox;

/* Returns the call's answer. If the boundary refused it, appends the address to refused. */
MUST_CHECK int connect_for(const struct trapped_call *call, struct sandbox *sandbox,
			   const struct plan *plan, struct buf *refused);
