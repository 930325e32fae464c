/* Settles a push by its refs, and what belongs to one. Safe from any thread. */
#pragma once

#include "sandbox/supervisor/network/host_check.h"

/*
 * For an action that has begun, and whose host is not refused. An allow covers use->push as it is,
 * for the program that asks. DECISION_REVIEW leaves it to be settled as any request with that use.
 */
MUST_CHECK enum decision push_check_settle(struct host_check *check, struct host_use *use);
