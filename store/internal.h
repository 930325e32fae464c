/* The inside of a store, for the files of store/ alone. */
#pragma once

#include "policy/base/map.h"
#include "store/db/db.h"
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
