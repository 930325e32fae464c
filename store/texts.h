/*
 * The texts that many reviews share: a record's context, and a run's mode and boundary. A row names
 * one by its number and its hash.
 *
 * An index by hash would cost a random page for each new text, which is more than the rest of its
 * verdict. So a writer remembers the texts that were lately added or used, and one that comes back
 * after it is forgotten is kept a second time.
 */
#pragma once

#include "store/connection.h"

struct text_name {
	int64_t id;
	char hash[HASH_HEX_SIZE];
	char role[16]; /* in a context */
};

/* Fills in the name's id and hash, and marks the text as used at time_ms. */
MUST_CHECK int texts_keep(struct store *store, const char *tenant, const char *text,
			  int64_t time_ms, struct text_name *name, struct error *err);
/* Puts the text in out. Returns 1, or 0 if it is gone or does not have the name's hash. */
MUST_CHECK int texts_read(struct store *store, const char *tenant, const struct text_name *name,
			  struct buf *out, struct error *err);

/* A row's context column has a line for each name. Reading moves *at, which may be NULL. */
void texts_add_line(struct buf *out, const struct text_name *name);
bool texts_read_line(const char **at, struct text_name *name);
/* The name of a row's run. Returns false if it has none. */
bool texts_name_run(const struct db_value *row, struct text_name *name);
