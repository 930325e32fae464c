/*
 * The engine's key-value state, in the store's table of notes: cached verdicts, windows and
 * budgets. A key is a short word for its kind, and a hash of the strings that it is about. Store
 * thread.
 */
#pragma once

#include "store/store.h"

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
