/*
 * Decoys: worthless values of the right shape, which stand in for secrets inside the sandbox. One
 * is a keyed hash of the real value, so it is the same in each run, and confirms no guess without
 * the key. That lies in approvd's state folder, which is closed to the sandbox.
 */
#pragma once

struct decoy_key {
	char hex[HASH_HEX_SIZE];
};

/* Reads the user's key, or makes it. */
MUST_CHECK int decoy_key_load(struct decoy_key *key, struct error *err);
/*
 * A heap string of len bytes that differs from real, unless that is empty. It keeps a vendor's
 * prefix and the alphabet, and base64 of a text stays that. Other punctuation becomes letters and
 * digits, which need no quoting. Safe from any thread.
 */
MUST_CHECK char *decoy_make(const struct decoy_key *key, const char *real, size_t len);
