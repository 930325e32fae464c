/*
 * The key for hashes of unmasked text. Without one, a copy of the store would confirm guesses at a
 * masked secret. It is made from a key file, which is no part of the store, and a salt, which is.
 * A lost file is replaced by a new one, and what was hashed before then matches nothing.
 */
#pragma once

#include "store/store.h"

enum { HASH_KEY_FILE_MIN_BYTES = 32, HASH_KEY_FILE_MAX_BYTES = 4096 };

struct hash_key {
	char hex[HASH_HEX_SIZE];
	bool changed; /* the server that last started on this store had another key */
};

/*
 * store is the one at location, to write. With a NULL file, uses the default one, or makes it. A
 * server leaves the key's fingerprint in the store, for the next one to compare.
 */
MUST_CHECK int hash_key_load(struct hash_key *key, struct store *store, const char *location,
			     const char *file, bool is_server, struct error *err);
/* Replaces a hash by its HMAC-SHA256. Safe from any thread. */
void hash_key_apply(const struct hash_key *key, char hash[HASH_HEX_SIZE]);
