/* A person's answer: it settles a review that waits, or allows one retry of a denial. */
#pragma once

#include "reviewer/engine/engine.h"

/* The state in which the person saw the review. */
enum expectation {
	EXPECT_UNSTATED, /* pending, if it is or was ever put to a person; else denied */
	EXPECT_PENDING,
	EXPECT_DENIED,
};

/* The values of "expect" in the API. */
extern const char *const person_answer_expect_names[3];

struct person_answer {
	const struct engine_request *request; /* its subject is the approver */
	const char *id;
	bool approve;
	enum expectation expected;
	int64_t retry_ttl_ms;

	/* The outcome. The caller releases stored. */
	enum engine_result result;
	struct error refusal; /* unless the result is ENGINE_OK */
	struct stored_review stored;
	bool recorded; /* the review got its final verdict just now */
};

/*
 * Within a transaction; fails only if the store does. Approving a denial leaves its verdict as it
 * is, and denying it takes the retry back. A review that is not as expected is a conflict.
 */
MUST_CHECK int person_answer_apply(struct person_answer *answer, struct store *store,
				   struct error *err);
