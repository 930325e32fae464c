/* The routes that lead to the engine. Each replies, now or later. */
#pragma once

#include "reviewer/http/api_call.h"

enum { REVIEWS_WAIT_MAX_SECONDS = 300 };

void review_routes_submit(struct api_call *call);
void review_routes_get(struct api_call *call);
void review_routes_approve(struct api_call *call);
void review_routes_deny(struct api_call *call);
void review_routes_add_entries(struct api_call *call);

/* Each of these three replies with the refusal when it fails. */
MUST_CHECK int review_routes_read_record(struct api_call *call, struct record *record);
MUST_CHECK int review_routes_read_wait(struct api_call *call, int64_t *wait_ms);
/* For a request's done(): succeeds if the result is ENGINE_OK. */
MUST_CHECK int review_routes_check_result(struct api_call *call, enum engine_result result,
					  const char *detail);

/* Takes the record, and puts it to the engine if the caller's rate allows. call->request.done is
 * set. */
void review_routes_start(struct api_call *call, struct record *record, bool async);
void review_routes_reply(struct api_call *call, unsigned status, const struct verdict *verdict);
