/*
 * The texts that many reviews share: a record's context, and a run's mode and boundary. A row names
 * one by its number and its hash.
 *
 * An index by hash would cost a random page for each new text, which is more than the rest of its
 * verdict. So a writer remembers the texts that were lately added or used, and one that comes back
 * after it is forgotten is kept a second time.
 */
#pragma once

#include "store/internal.h"

struct shared_text_ref {
	int64_t id; /* 0 for a policy, which is found by its hash alone */
	char hash[HASH_HEX_SIZE];
	char role[16]; /* in a context */
};

/* Fills in the ref's id and hash, and marks the text as used at time_ms. */
MUST_CHECK int shared_text_keep(struct store *store, const char *tenant, const char *text,
				int64_t time_ms, struct shared_text_ref *ref, struct error *err);
/* Puts the text in out. Returns 1, or 0 if it is gone or does not have the ref's hash. */
MUST_CHECK int shared_text_read(struct store *store, const char *tenant,
				const struct shared_text_ref *ref, struct buf *out,
				struct error *err);

/* A row's context column has a line for each ref. Reading moves *at, which may be NULL. */
void shared_text_format_ref(struct buf *out, const struct shared_text_ref *ref);
bool shared_text_parse_ref(const char **at, struct shared_text_ref *ref);
/* The ref of a row's run. Returns false if it has none. */
bool shared_text_run_ref(const struct db_value *row, struct shared_text_ref *ref);
