/*
 * The engine's key-value state, in the store's table of notes: cached verdicts, windows, budgets.
 * A key is a short word for its kind, and a hash of the strings that it is about. Store thread.
 */
#pragma once

#include "policy/rules/policy.h"
#include "reviewer/engine/stored_review.h"

struct kv_key {
	char text[HASH_HEX_SIZE + 16];
};

#define KV_KEY(kind, ...) kv_key(kind, (const char *[]){ __VA_ARGS__, NULL })
struct kv_key kv_key(const char *kind, const char *const *about);

/* Returns the number, which is never negative; 0 if there is none; or -1. */
MUST_CHECK int64_t kv_get(struct store *store, const struct store_key *owner, struct kv_key key,
			  struct error *err);
MUST_CHECK int kv_put(struct store *store, const struct store_key *owner, struct kv_key key,
		      int64_t value, struct error *err);

/*
 * The rejection windows of one turn: 3 denials in a row, or 10 among the last 50 reviews, end it.
 * They live in the store and move in the verdict's own transaction.
 */
enum { WINDOW_IN_A_ROW = 3, WINDOW_DENIALS = 10, WINDOW_REVIEWS = 50 };

/* Returns 1 when the review's turn has been interrupted, or 0. */
MUST_CHECK int window_has_tripped(struct store *store, const struct stored_review *stored,
				  struct error *err);
/* Counts the verdict if it is of a kind that counts, and sets interrupt if that ends the turn. */
MUST_CHECK int window_enter(struct store *store, struct stored_review *stored, struct error *err);

/*
 * Verdicts that need no second call: denials and low-risk allows, within one thread, turn, policy
 * and state of the user's words. Kept in the store, so every replica has them.
 */
struct cache_key {
	bool usable;
	bool reuses_allows;        /* otherwise only a denial is kept, and no call is shared */
	char scope[HASH_HEX_SIZE]; /* policy, turn, and the user's words in the record itself */
	char exact[HASH_HEX_SIZE]; /* the unmasked action and its evidence */
	struct strlist parts;      /* what a low-risk allow also covers; the caller releases it */
	const struct stored_review *stored; /* borrowed; whose thread it is */
	int64_t words_seq; /* the thread's last entry of user words; the caller keeps it current */
};

/* Fills a zeroed key. record is unmasked, so the scope is a keyed hash. No I/O. */
void cache_key_init(struct cache_key *key, const struct policy *policy, const char *policy_hash,
		    const struct hash_key *hash_key, const struct record *record);

/* Equal for exactly those reviews that may share one call. */
struct kv_key cache_key_name(const struct cache_key *key);
/* Returns 1 with the verdict that covers the key's action, or 0. */
MUST_CHECK int cache_find(struct store *store, const struct cache_key *key, struct verdict *verdict,
			  struct error *err);
/* Keeps a model's verdict if it is of a kind that is kept. */
MUST_CHECK int cache_keep(struct store *store, const struct cache_key *key,
			  const struct verdict *verdict, struct error *err);
/* Keeps a person's refusal, so that asking again does not put it to the model instead. */
MUST_CHECK int cache_keep_refusal(struct store *store, const struct stored_review *stored,
				  struct error *err);
MUST_CHECK int cache_forget(struct store *store, const struct cache_key *key, struct error *err);
/* Gives verdict the findings of another, as the cache's decision. */
void cache_repeat(struct verdict *verdict, const struct verdict *earlier);
