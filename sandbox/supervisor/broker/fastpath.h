/*
 * A quick test that a call touches only writable mounts. Either mistake is harmless: a call that
 * continues meets the mounts, and one that does not is looked at closely. It runs for every write
 * in the workspace, on the receiving thread alone.
 */
#pragma once

#include "sandbox/supervisor/broker/call.h"

struct sandbox;

struct fastpath {
	int root; /* borrowed */
	uint64_t *writable_mounts;
	size_t mount_count;
};

/* The caller frees writable_mounts, on failure too. */
MUST_CHECK int fastpath_init(struct fastpath *fastpath, const struct sandbox *sandbox,
			     struct error *err);
bool fastpath_keeps_inside(const struct fastpath *fastpath, const struct trapped_call *call);
