/* Makes the pending-approval record for one request of a run. Safe from any thread. */
#pragma once

#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/ask/ask.h"

/* The record's fields that every review of a run shares. The caller owns the result. */
MUST_CHECK json_t *record_build_common(const struct ask_options *options, const char *thread);
/* A new record from those fields, the request and what is known of its action. */
MUST_CHECK json_t *record_build(json_t *common, const struct ask_request *request,
				const struct inspection *inspection);
