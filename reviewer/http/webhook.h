/*
 * Tells a tenant's webhook when a review waits for a person or a rejection window trips. The body
 * has a "text" that Slack shows. Delivery is best effort, and no review waits for it.
 */
#pragma once

#include "reviewer/engine/stored_review.h"
#include "reviewer/http/http_retry.h"

/* Fails if the URL is unsafe, or the variable that should hold the secret is empty. */
MUST_CHECK int webhook_check(const struct config *config, struct error *err);
/* Does nothing for other verdicts. *failures, which must outlive retry, counts lost ones. */
void webhook_notify(const struct config *config, struct http_retry *retry,
		    const struct stored_review *stored, int64_t *failures);
