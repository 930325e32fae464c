/*
 * Gives the journal what one trapped call is about to change. A change that cannot be kept is
 * reviewed as irreversible; with nobody to ask it goes on, and is listed.
 */
#pragma once

#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/broker/call_target.h"

/*
 * Returns CALL_CONTINUE if the change may go on, or the call's refusal. This one is for the
 * receiving thread, and returns 0 for a call that must be held.
 */
MUST_CHECK int keep_call(const struct broker_options *run, const struct trapped_call *call,
			 const struct call_target *targets);
/* The same for a held call. paths are those that the broker is about to act on, or NULL. */
MUST_CHECK int keep_held_call(const struct broker_options *run, const struct trapped_call *call,
			      char *const *paths);
