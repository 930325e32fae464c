/* A call that the quick test could not let continue, from its paths to its answer. */
#pragma once

#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/broker/resolve.h"

/* What every held call shares. Immutable. */
struct held_context {
	struct broker_options options;
	struct view view;
	char *home; /* resolved */
};

/* Returns the call's answer, after any review. The calling thread must serve no other call. */
MUST_CHECK int held_decide(const struct held_context *context, const struct call *call);
