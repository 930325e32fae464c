/* /v1/audit/story: one review in full, with its prompt rebuilt from the store. Any thread. */
#pragma once

#include "store/audit.h"

/*
 * An audit_operation: audit_story() as the answer's body. If a model was asked, "prompt" holds the
 * {"instructions", "text"} that it read.
 */
MUST_CHECK int story_prompt_query(struct store *store, const struct audit_query *query,
				  struct audit_answer *answer, struct error *err);
