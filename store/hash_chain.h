/*
 * Each tenant's verdicts form a chain: a row's hash covers the hash of the tenant's row before it
 * and all of its own columns. The chains table has each chain's two ends. A thread's entries form a
 * chain too, and a verdict holds the hash of the last one that its review saw.
 */
#pragma once

#include "store/internal.h"

struct hash_chain_link {
	int64_t seq;
	int64_t number; /* from 1; link 0, with an empty hash, stands before the first row */
	char hash[HASH_HEX_SIZE];
};

/* From three values in this order: seq, link, hash. */
void hash_chain_link_read(struct hash_chain_link *link, const struct db_value *values);
/* The hash that a row of ROW_COLUMNS must have. scratch is only room to work in. */
void hash_chain_hash_row(const char *previous, const struct db_value *row, struct buf *scratch,
			 char hash[HASH_HEX_SIZE]);
/* Makes the row its tenant's head, and fills in its seq, link and hash, borrowed from the store. */
MUST_CHECK int hash_chain_extend(struct store *store, struct db_value *row, struct error *err);
/* Writes the heads that this transaction moved. */
MUST_CHECK int hash_chain_save_heads(struct store *store, struct error *err);

/* previous is the hash of the entry before, or "" for the first. It may be the same as hash. */
void hash_chain_hash_entry(const char *previous, const struct store_key *key, const char *role,
			   const char *text, int64_t time_ms, char hash[HASH_HEX_SIZE]);
/* Appends the hash of the thread's entry with this number, if there is one. */
MUST_CHECK int hash_chain_read_entry(struct store *store, const struct store_key *key, int64_t seq,
				     struct buf *hash, struct error *err);
