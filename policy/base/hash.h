/* SHA-256 and random identifiers, as lower-case hex. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

#include <nettle/sha2.h>

enum { HASH_HEX_SIZE = 2 * SHA256_DIGEST_SIZE + 1 };

struct hash {
	struct sha256_ctx state;
};

void hash_init(struct hash *hash);
void hash_add(struct hash *hash, const void *bytes, size_t len);
/* Adds a text so that no two sequences of fields hash alike. NULL differs from "". */
void hash_add_field(struct hash *hash, const char *text);
void hash_finish(struct hash *hash, char hex[HASH_HEX_SIZE]);
void hash_bytes(const void *bytes, size_t len, char hex[HASH_HEX_SIZE]);
/* HMAC-SHA256. hex may be the same as bytes. */
void hash_hmac(const char *key, size_t key_len, const char *bytes, size_t len,
	       char hex[HASH_HEX_SIZE]);

/* Fills hex with size - 1 unguessable digits, at most 64, and a NUL. */
void hash_random(char *hex, size_t size);
