/* The engine's notes in the store, named by a kind and a hash of what they are about. Clerk thread.
 */
#pragma once

#include "store/store.h"

struct note_name {
	char text[HASH_HEX_SIZE + 16];
};

/* about ends with NULL. kind is a short word. */
struct note_name note_name(const char *kind, const char *const *about);

/* *value is 0 when there is no such note. */
MUST_CHECK int note_get_number(struct store *store, const struct store_key *key,
			       const struct note_name *name, int64_t *value, struct error *err);
MUST_CHECK int note_put_number(struct store *store, const struct store_key *key,
			       const struct note_name *name, int64_t value, struct error *err);
