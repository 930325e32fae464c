/*
 * A review as the store keeps it: whose it is, its masked record and its verdict. It outlives the
 * process that opened it, so an answer or an expiry can finish it anywhere. One thread at a time.
 */
#pragma once

#include "reviewer/model/fallback.h"
#include "store/hash_key.h"

struct stored_review {
	struct store_key key; /* owns its strings */
	char *turn;           /* "" when the record has none */
	struct record record;
	struct verdict verdict;
	/* A keyed hash of the unmasked action, its scripts, what it sends, and whether it is
	 * confined. */
	char action_key[HASH_HEX_SIZE];
	int64_t time_ms;
	int64_t latency_us;
	int64_t thread_seq;
	int64_t expires_ms; /* while it is pending */
	struct call_log call_log;
};

/*
 * Opens one for a record, which it masks. The verdict gets the record's id, or a new one. Fails,
 * with it still filled in, if masking makes a field too long to be read back.
 */
MUST_CHECK int stored_review_init(struct stored_review *stored, const char *tenant,
				  const char *subject, const struct hash_key *key,
				  const struct record *record, struct error *err);
/* From a row of store_find_review(). Only a pending one gets its record. */
MUST_CHECK int stored_review_init_row(struct stored_review *stored, const json_t *row,
				      struct error *err);
/* Returns 1, or 0 with it zeroed when the tenant has no such review. */
MUST_CHECK int stored_review_find(struct stored_review *stored, struct store *store,
				  const char *tenant, const char *id, struct error *err);
void stored_review_release(struct stored_review *stored);

/* Records the verdict: a pending one until expires_ms, any other for good. */
MUST_CHECK int stored_review_save(const struct stored_review *stored, struct store *store,
				  const char *override_of, struct error *err);
/* Records a pending review that is past its time as incomplete. Returns 1 if it was, or 0. */
MUST_CHECK int stored_review_expire(struct stored_review *stored, struct store *store,
				    struct error *err);
/* Returns 1 if a person answered it, or it waits for one, or it expired while it did; else 0. */
MUST_CHECK int stored_review_was_put_to_person(const struct stored_review *stored,
					       struct store *store, struct error *err);
