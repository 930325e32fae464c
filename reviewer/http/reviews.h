/* The routes that lead to the engine. Each replies, now or later. */
#pragma once

#include "reviewer/http/call.h"

enum { REVIEWS_WAIT_MAX_SECONDS = 300 };

void reviews_submit(struct call *call);
void reviews_get(struct call *call);
void reviews_approve(struct call *call);
void reviews_deny(struct call *call);
void reviews_add_entries(struct call *call);

/* Each of these three replies with the refusal when it fails. */
MUST_CHECK int reviews_read_record(struct call *call, struct record *record);
MUST_CHECK int reviews_read_wait(struct call *call, int64_t *wait_ms);
/* For a request's done(): succeeds if the result is ENGINE_OK. */
MUST_CHECK int reviews_check_result(struct call *call, enum engine_result result,
				    const char *detail);

/* Takes the record, and puts it to the engine if the caller's rate allows. call->request.done is
 * set. */
void reviews_start(struct call *call, struct record *record, bool async);
void reviews_reply(struct call *call, unsigned status, const struct verdict *verdict);
