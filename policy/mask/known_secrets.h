/*
 * Masks what no shape gives away: the secret values that approvd has seen, and the matches of the
 * user's patterns. A value is known by each stretch of 8 bytes in it, so one that was cut short is
 * found too. As in policy/mask.h, nothing that means something to a shell is hidden, and of a value
 * no plain word, option, or plain part of a path or host is. Linear; safe from any thread.
 */
#pragma once

/* Of stretches, in all their encodings. Files may take half. */
enum { KNOWN_SECRETS_MAX_STRETCHES = 1 << 20 };

struct known_secrets;

/* patterns are the configuration's. */
MUST_CHECK struct known_secrets *known_secrets_new(const struct strlist *patterns,
						   struct error *err);
void known_secrets_free(struct known_secrets *known);

/* Learns a value, also URL-encoded and in base64. source is a phrase for the reviewer. */
void known_secrets_add(struct known_secrets *known, const char *value, const char *source);
/* The same for each member of an object, value -> source, which may be NULL. */
void known_secrets_add_all(struct known_secrets *known, const json_t *values);
/* False if no value at all would be hidden in the text, so that none need be looked for. */
bool known_secrets_may_be_in(const char *text);
/* Whether a value that nothing marks as a secret is too random to be a setting. */
bool known_secrets_is_random(const char *value, size_t len);

/* The masked text, for the caller to free. NULL gives NULL. */
MUST_CHECK char *known_secrets_mask(struct known_secrets *known, const char *text);
/* Masks the text of each entry of an array, and replaces the entries that change. */
void known_secrets_mask_entries(struct known_secrets *known, json_t *entries);
/*
 * Replaces members of a record's JSON. Those that rules and cache keys read stay as they are, and
 * get a masked copy in "masked", whose evidence names the sources.
 */
void known_secrets_mask_record(struct known_secrets *known, json_t *record);
