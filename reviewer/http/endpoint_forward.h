/* Passes a call on to the organisation's endpoint, and its reply back. Each replies, now or later.
 */
#pragma once

#include "reviewer/http/api_call.h"

/* Adds what the local policy holds against the record, and lets no reply loosen that. */
void endpoint_forward_review(struct api_call *call);
/* Sends the request on as it is. */
void endpoint_forward_call(struct api_call *call);
