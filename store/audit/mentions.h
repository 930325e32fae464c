/* For verify: the texts and policies that rows name by hash. One that passed is seldom read again.
 */
#pragma once

#include "store/shared_text.h"

struct mention {
	struct shared_text_ref text; /* with an id of 0, the hash is a policy's */
	int64_t seq;                 /* of the row */
	const char *tenant;
	char *review;
};

/* Zeroed is empty. */
struct mentions {
	struct mention *unchecked;
	size_t count, capacity;
	struct mention *seen; /* a fixed number, each at a place that its name gives */
	struct buf scratch;
};

void mentions_release(struct mentions *mentions);
/* Notes what a row of ROW_COLUMNS names. tenant is borrowed, and the same pointer for its rows. */
void mentions_add(struct mentions *mentions, const char *tenant, const struct db_value *row);
/* Reads what was noted since the last call. *bad is NULL, or the first that is changed or gone. */
MUST_CHECK int mentions_check(struct mentions *mentions, struct store *store,
			      const struct mention **bad, struct error *err);
