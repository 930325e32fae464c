/*
 * Verdicts that need no second call: denials and low-risk allows, within one thread, turn, policy
 * and state of the user's words. Kept in the store, so every replica has them.
 */
#pragma once

#include "policy/rules/policy.h"
#include "reviewer/engine/kv.h"
#include "reviewer/engine/stored_review.h"

struct cache_key {
	bool usable;
	bool reuses_allows;        /* otherwise only a denial is kept, and no call is shared */
	char scope[HASH_HEX_SIZE]; /* policy, turn, and the user's words in the record itself */
	char exact[HASH_HEX_SIZE]; /* the unmasked action and its evidence */
	struct strlist parts;      /* what a low-risk allow also covers */
	const struct stored_review *stored; /* borrowed; whose thread it is */
	int64_t words_seq; /* the thread's last entry of user words; the caller keeps it current */
};

/* Fills a zeroed key. record is unmasked, so the scope is a keyed hash. No I/O. */
void cache_key_init(struct cache_key *key, const struct policy *policy, const char *policy_hash,
		    const struct hash_key *hash_key, const struct record *record);
void cache_key_release(struct cache_key *key);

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
