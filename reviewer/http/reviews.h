/* The routes that lead to the engine. Each replies, now or later. */
#pragma once

#include "reviewer/http/api_call.h"

enum { REVIEWS_WAIT_MAX_SECONDS = 300 };

void reviews_submit(struct api_call *call);
void reviews_get(struct api_call *call);
void reviews_approve(struct api_call *call);
void reviews_deny(struct api_call *call);
void reviews_add_entries(struct api_call *call);

/* Each of these three replies with the refusal when it fails. */
MUST_CHECK int reviews_read_record(struct api_call *call, struct record *record);
MUST_CHECK int reviews_read_wait(struct api_call *call, int64_t *wait_ms);
/* For a request's done(): succeeds if the result is ENGINE_OK. */
MUST_CHECK int reviews_check_result(struct api_call *call, enum engine_result result,
				    const char *detail);

/* Takes the record, and puts it to the engine if the caller's rate allows. call->request.done is
 * set. */
void reviews_start(struct api_call *call, struct record *record, bool async);
void reviews_reply(struct api_call *call, unsigned status, const struct verdict *verdict);
