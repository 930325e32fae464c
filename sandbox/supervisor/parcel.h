/* One request to the local reviewer, in the little HTTP that takes. Blocks; safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/local_reviewer.h"

struct parcel {
	const char *method;
	struct buf target;
	struct buf body;
	bool async;
	int cancel;      /* -1, or a descriptor that ends the wait by becoming readable */
	int64_t wait_ms; /* how long it may take beyond one review by the model */
};

/*
 * Returns the body of a successful reply, and releases the parcel's buffers. If the reviewer goes
 * away the parcel goes to a new one, which is safe since records and entries carry ids.
 */
MUST_CHECK json_t *parcel_send(struct parcel *parcel, const struct local_reviewer *reviewer,
			       struct error *err);
