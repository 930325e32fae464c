#include "sandbox/plan/decoy.h"

#include "policy/mask/secret_shape.h"

#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <sys/file.h>

#define DIGITS "0123456789"
#define SMALL "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A shorter value may be a person's password, of which even the alphabet is worth hiding. */
enum { TOKEN_MIN_BYTES = 16, ENCODED_MIN_BYTES = 8 };

/* The first that holds all of a token's letters and digits is its decoy's. */
static const char *const alphabets[] = { DIGITS,       DIGITS "abcdef", DIGITS "ABCDEF",
					 DIGITS SMALL, DIGITS CAPITALS, DIGITS SMALL CAPITALS };
/* After a vendor's prefix, these say what kind of key it is. Clients go by them. */
static const char *const labels[] = { "ant-",  "api03-",   "oat01-", "admin01-",
				      "proj-", "svcacct-", "or-v1-" };

/* The lock makes runs that start together agree on one key. */
int decoy_key_load(struct decoy_key *key, struct error *err)
{
	const ssize_t size = HASH_HEX_SIZE - 1;
	char *folder = path_state(""), *path = path_state("decoy.key");
	int fd = open(path, O_RDONLY | O_CLOEXEC), rc = 0;

	*key = (struct decoy_key){ 0 };
	if (fd >= 0 && pread(fd, key->hex, (size_t)size, 0) == size)
		goto out;
	fd_close(fd);
	fd = -1;
	if ((rc = path_make_folders(folder, err)) < 0)
		goto out;
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) < 0) {
		rc = error_errno(err, "cannot open %s", path);
	} else if (pread(fd, key->hex, (size_t)size, 0) != size) {
		hash_random(key->hex, sizeof(key->hex));
		if (pwrite(fd, key->hex, (size_t)size, 0) != size)
			rc = error_errno(err, "cannot write %s", path);
	}
out:
	fd_close(fd);
	free(folder);
	free(path);
	return rc;
}

static const char *alphabet_of(const char *real, size_t len)
{
	size_t row = len < TOKEN_MIN_BYTES ? COUNT_OF(alphabets) - 1 : 0;

	for (size_t i = 0; i < len && row < COUNT_OF(alphabets) - 1;)
		if (isalnum((unsigned char)real[i]) && !strchr(alphabets[row], real[i]))
			row++, i = 0;
		else
			i++;
	return alphabets[row];
}

/* Replaces each byte from start on, but those in kept. */
static void scramble(const struct decoy_key *key, char *value, size_t start, size_t len,
		     const char *kept)
{
	const char *alphabet = alphabet_of(value + start, len - start);
	char seed[HASH_HEX_SIZE];
	uint8_t stream[SHA256_DIGEST_SIZE];
	struct hmac_sha256_ctx hmac;
	bool differs = false;

	hash_hmac(key->hex, HASH_HEX_SIZE - 1, value, len, seed);
	hmac_sha256_set_key(&hmac, sizeof(seed), (const uint8_t *)seed);
	memcpy(stream, seed, sizeof(stream));
	for (size_t i = start; i < len; i++) {
		if ((i - start) % sizeof(stream) == 0) {
			hmac_sha256_update(&hmac, sizeof(stream), stream);
			hmac_sha256_digest(&hmac, sizeof(stream), stream);
		}
		size_t pick = stream[(i - start) % sizeof(stream)] % strlen(alphabet);
		bool must_differ = !differs && i + 1 == len;

		if (value[i] && strchr(kept, value[i]) && !must_differ)
			continue;
		/* A leading digit would make it a number in YAML. */
		if (i == 0 && alphabet[10] && pick < 10)
			pick = 10 + pick % 6;
		if (must_differ && alphabet[pick] == value[i])
			pick ^= 1;
		differs |= alphabet[pick] != value[i];
		value[i] = alphabet[pick];
	}
}

/* npm and docker keep a password, or user:password, in base64, and decode it. */
static bool scramble_encoded(const struct decoy_key *key, char *value, size_t len)
{
	char *text = mem_alloc(BASE64_DECODE_LENGTH(len) + 1);
	struct base64_decode_ctx decoder;
	size_t text_len = BASE64_DECODE_LENGTH(len);

	base64_decode_init(&decoder);
	bool is_text = len >= ENCODED_MIN_BYTES &&
		       base64_decode_update(&decoder, &text_len, (uint8_t *)text, len, value) &&
		       base64_decode_final(&decoder) && BASE64_ENCODE_RAW_LENGTH(text_len) == len;
	for (size_t i = 0; is_text && i < text_len; i++)
		is_text = text[i] >= ' ' && text[i] <= '~';
	if (is_text) {
		scramble(key, text, 0, text_len, ":");
		base64_encode_raw(value, text_len, (const uint8_t *)text);
	}
	free(text);
	return is_text;
}

char *decoy_make(const struct decoy_key *key, const char *real, size_t len)
{
	char *decoy = memcpy(mem_alloc(len + 1), real, len);
	size_t prefix = 0;

	if (!secret_issued(decoy, len, &prefix))
		prefix = 0;
	for (size_t i = 0; prefix && i < COUNT_OF(labels); i++)
		if (text_starts(decoy + prefix, labels[i]) &&
		    len >= prefix + strlen(labels[i]) + TOKEN_MIN_BYTES)
			prefix += strlen(labels[i]);
	/* Dots and hyphens part the fields of a long token, such as a JSON Web Token or a UUID. */
	if (prefix || !scramble_encoded(key, decoy, len))
		scramble(key, decoy, prefix, len, len >= 2 * (size_t)TOKEN_MIN_BYTES ? ".-=" : "");
	return decoy;
}
