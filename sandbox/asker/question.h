/*
 * Puts a review that waits for a person on the terminal. The review stays a row in the reviewer, so
 * an answer from elsewhere, or its expiry, takes the question away again. The reviewer words it,
 * from the very record that an answer settles.
 */
#pragma once

#include "policy/verdict.h"

struct question {
	struct screen *screen;
	struct reviewer_client *client;
	bool is_of_host;
	bool can_remember; /* "always" and "never" are offered */
	int cancel;        /* ends the wait by becoming readable */
};

/*
 * Blocks until the pending verdict is final. Returns the decision of the rule that the person
 * wants, or DECISION_REVIEW for none.
 */
MUST_CHECK enum decision question_settle(const struct question *question, struct verdict *verdict);
