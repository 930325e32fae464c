/* The inside of a store, for the files of store/ alone. */
#pragma once

#include "store/row.h"
#include "store/store.h"

/* For store/shared_text.c. The maps lead from a text's hash and tenant to its likely number. */
struct recent_texts {
	struct map young, old;
	int64_t last_id;
	bool current; /* last_id was read in this transaction */
};

struct store {
	struct db *db;
	struct map policies; /* the hashes of those that are known to be kept */
	struct recent_texts texts;

	/* For the length of one transaction. */
	struct map heads;       /* tenant -> the struct hash_chain_link that it last added */
	struct strlist tenants; /* its keys */
	int64_t last_seq;       /* 0 until it has been read */
};

/* Most statements about a thread take its key as their first three parameters. */
#define KEY_VALUES(key) db_text((key)->tenant), db_text((key)->subject), db_text((key)->thread)
#define KEY_MATCHES "tenant = $1 AND subject = $2 AND thread = $3"
/* For the index verdicts_id. Given two plain comparisons, SQLite drops one and scans it all. */
#define ID_MATCHES "(substr(id, 9), id) = (substr($1, 9), $1)"

/*
 * hash_chain.c. Each tenant's verdicts form a chain: a row's hash covers the hash of the tenant's
 * row before it and all of its own columns. The chains table has each chain's two ends. A thread's
 * entries form a chain too, and a verdict holds the hash of the last one that its review saw.
 */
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
/* Appends the hash of the thread's entry with this number. Returns 1, or 0 if there is none. */
MUST_CHECK int hash_chain_read_entry(struct store *store, const struct store_key *key, int64_t seq,
				     struct buf *hash, struct error *err);

/*
 * shared_text.c. The texts that many reviews share: a record's context, and a run's mode and
 * boundary. A row names one by its number and its hash.
 *
 * An index by hash would cost a random page for each new text, which is more than the rest of its
 * verdict. So a writer remembers the texts that were lately added or used, and one that comes back
 * after it is forgotten is kept a second time.
 */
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
