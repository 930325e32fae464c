/*
 * A quick test that a call touches only writable mounts. Either mistake is harmless: a call that
 * continues meets the mounts, and one that does not is looked at closely. It runs for every write
 * in the workspace, on the receiving thread alone.
 */
#pragma once

#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/call_target.h"

struct sandbox;

/* The caller sets the sandbox, zeroes the rest, and in the end frees writable_mounts. */
struct fastpath {
	const struct sandbox *sandbox;
	bool listed; /* at the first write, so that the command's own exec does not wait for it */
	uint64_t *writable_mounts;
	size_t mount_count;
};

/* The caller releases the targets, which start empty. They are whole if it returns true. */
bool fastpath_keeps_inside(struct fastpath *fastpath, const struct trapped_call *call,
			   struct call_target targets[2]);
