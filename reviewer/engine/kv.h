/* The engine's notes in the store, named by a kind and a hash of what they are about. Store thread.
 */
#pragma once

#include "store/store.h"

struct kv_key {
	char text[HASH_HEX_SIZE + 16];
};

/* about ends with NULL. kind is a short word. */
struct kv_key kv_key(const char *kind, const char *const *about);

/* *value is 0 when there is no such note. */
MUST_CHECK int kv_get_number(struct store *store, const struct store_key *key,
			     const struct kv_key *name, int64_t *value, struct error *err);
MUST_CHECK int kv_put_number(struct store *store, const struct store_key *key,
			     const struct kv_key *name, int64_t value, struct error *err);
