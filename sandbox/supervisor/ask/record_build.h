/* Makes the pending-approval record for one request of a run. Safe from any thread. */
#pragma once

#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/supervisor/ask/ask.h"

struct config;

/* The record's fields that every review of a run shares. The caller owns the result. */
MUST_CHECK json_t *docket_common(const struct ask_options *options, const char *thread);
/* The machine as evidence is to see it. Borrows from all three. */
struct evidence_view docket_view(const struct plan *plan, const struct config *config,
				 const json_t *workspace);
/* A new record from the common fields and the request, whose action has been parsed. */
MUST_CHECK json_t *docket_record(const struct ask_options *options, json_t *common,
				 const struct ask_request *request, const struct action *action);
