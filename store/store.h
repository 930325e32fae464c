/*
 * The record of threads and verdicts, in SQLite or PostgreSQL. One thread uses a store at a time.
 * Everything given to it is already masked.
 *
 * One writer runs at a time, across processes and replicas: between store_begin() and
 * store_commit() nobody else changes anything, so a read followed by a write needs no further care.
 * After any failure in a transaction, roll it back.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

#define TENANT_DEFAULT "default"

struct confinement;
struct store;

enum store_mode { STORE_READ, STORE_WRITE };

/* Whose a thing is. A thread of "" stands for the subject as a whole, or for no thread. */
struct store_key {
	const char *tenant;
	const char *subject;
	const char *thread;
};

/* A verdict, and all that is stored with it. */
struct store_review {
	struct store_key key;
	const struct record *record;
	const struct verdict *verdict;
	const char *action_key; /* a keyed hash of the unmasked action */
	int64_t time_ms;
	int64_t latency_us;
	int64_t thread_seq;      /* the last entry of the thread that the review saw, or 0 */
	const json_t *tries;     /* NULL, or {"model", "provider", "ms", "error"} per model call */
	const char *override_of; /* NULL, or the denial whose approval this review spent */
	int64_t expires_ms;      /* of a pending verdict */
};

/* config->db, or else the local store. A heap string. */
MUST_CHECK char *store_locate(const char *setting);

/*
 * location is a file's path or a postgresql:// URL. STORE_WRITE creates and migrates. STORE_READ
 * fails with the code ENOENT where there is no store, and ESTALE where it has an older schema.
 */
MUST_CHECK int store_open(struct store **result, const char *location, enum store_mode mode,
			  struct error *err);
/* Adds what further connections need. They need nothing else for as long as this one is open. */
void store_hold_files(struct store *store, struct confinement *confinement);
/* A store in memory, which stands in for one that a reader finds missing. */
MUST_CHECK int store_open_empty(struct store **result, struct error *err);
void store_free(struct store *store);

MUST_CHECK int store_begin(struct store *store, struct error *err);
/* Returns once everything since store_begin() is durable. */
MUST_CHECK int store_commit(struct store *store, struct error *err);
void store_rollback(struct store *store);

/*
 * Numbers entries from 1 within their thread. One whose "id" the thread has is skipped. Returns 1
 * if it added an entry_is_words() one, or 0.
 */
MUST_CHECK int store_add_entries(struct store *store, const struct store_key *key,
				 const json_t *entries, struct error *err);
/* The numbers of the thread's last entry and of its last entry_is_words() one; 0 for none. */
MUST_CHECK int store_last_entries(struct store *store, const struct store_key *key,
				  int64_t *last_seq, int64_t *words_seq, struct error *err);
/*
 * A new array of {"seq", "role", "text"}, oldest first, from the entries up to last_seq. It has as
 * many as a history of max_bytes could show of: the first and last user or goal ones, the assistant
 * ones that the last of those follow, the last unverified ones, and the last of any role. Its cost
 * does not grow with the thread.
 */
MUST_CHECK int store_read_thread(struct store *store, const struct store_key *key, int64_t last_seq,
				 int64_t max_bytes, json_t **entries, struct error *err);

/*
 * Notes that the engine keeps per thread: windows, cached verdicts, tokens spent. get appends the
 * value and returns 1, or returns 0 if there is none. Pruning drops old ones.
 */
MUST_CHECK int store_get_note(struct store *store, const struct store_key *key, const char *name,
			      struct buf *value, struct error *err);
MUST_CHECK int store_put_note(struct store *store, const struct store_key *key, const char *name,
			      const char *value, struct error *err);

/*
 * Keeps {"instructions", "max_input_tokens", "rules": rules_describe()}, once. hash is "sha256:"
 * and the hash of its jsonx_dump(). Call it before each verdict: a repeat costs no statement.
 */
MUST_CHECK int store_add_policy(struct store *store, const char *hash, const json_t *policy,
				struct error *err);

/* Replaces any pending row with its id. Only a final verdict becomes part of the chain. */
MUST_CHECK int store_put_review(struct store *store, const struct store_review *review,
				struct error *err);
/*
 * Ids are unique within a tenant. *row is NULL, or a new object: the audit row, pending or final,
 * with "tenant", "subject", "action_key", "time_ms", "thread_seq", "tries", the whole "record",
 * and for a pending one "expires_ms". A miss is as cheap as a look-up can be.
 */
MUST_CHECK int store_find_review(struct store *store, const char *tenant, const char *id,
				 json_t **row, struct error *err);
/* A new array of at most limit such rows: the pending ones, of any tenant, that have expired. */
MUST_CHECK int store_find_expired(struct store *store, int64_t now_ms, int limit, json_t **rows,
				  struct error *err);

/*
 * An override lets the key's subject retry one action once, in any thread. Each denial can have
 * one: add returns 1, or 0 if review_id has had its override.
 */
MUST_CHECK int store_add_override(struct store *store, const struct store_key *key,
				  const char *action_key, const char *review_id,
				  const char *approver, int64_t expires_ms, struct error *err);
/* *override is NULL, or a new {"review_id", "approver"} that is neither spent nor expired. */
MUST_CHECK int store_find_override(struct store *store, const struct store_key *key,
				   const char *action_key, int64_t now_ms, json_t **override,
				   struct error *err);
/* Returns 1, or 0 if it was already spent. */
MUST_CHECK int store_spend_override(struct store *store, const char *tenant, const char *review_id,
				    struct error *err);
