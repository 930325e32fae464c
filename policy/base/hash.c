#include "policy/base/hash.h"

#include <nettle/base16.h>
#include <nettle/hmac.h>

void hash_init(struct hash *hash)
{
	sha256_init(&hash->state);
}

void hash_add(struct hash *hash, const void *bytes, size_t len)
{
	if (len > 0)
		sha256_update(&hash->state, len, bytes);
}

void hash_add_field(struct hash *hash, const char *text)
{
	hash_add(hash, text ? "t" : "n", 1);
	if (text)
		hash_add(hash, text, strlen(text) + 1);
}

void hash_finish(struct hash *hash, char hex[HASH_HEX_SIZE])
{
	uint8_t digest[SHA256_DIGEST_SIZE];

	sha256_digest(&hash->state, sizeof(digest), digest);
	base16_encode_update(hex, sizeof(digest), digest);
	hex[HASH_HEX_SIZE - 1] = '\0';
}

void hash_bytes(const void *bytes, size_t len, char hex[HASH_HEX_SIZE])
{
	struct hash hash;

	hash_init(&hash);
	hash_add(&hash, bytes, len);
	hash_finish(&hash, hex);
}

void hash_hmac(const char *key, size_t key_len, const char *bytes, size_t len,
	       char hex[HASH_HEX_SIZE])
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct hmac_sha256_ctx hmac;

	hmac_sha256_set_key(&hmac, key_len, (const uint8_t *)key);
	hmac_sha256_update(&hmac, len, (const uint8_t *)bytes);
	hmac_sha256_digest(&hmac, sizeof(digest), digest);
	base16_encode_update(hex, sizeof(digest), digest);
	hex[HASH_HEX_SIZE - 1] = '\0';
}

void hash_random(char *hex, size_t size)
{
	uint8_t bytes[SHA256_DIGEST_SIZE];
	char digits[2 * sizeof(bytes)];

	if (size > HASH_HEX_SIZE || getentropy(bytes, size / 2) < 0)
		abort();
	base16_encode_update(digits, size / 2, bytes);
	memcpy(hex, digits, size - 1);
	hex[size - 1] = '\0';
}
