/* What db.c needs of each database. Statements arrive in the driver's own dialect. */
#pragma once

#include "store/db/db.h"

/* The first member of a driver's own connection. */
struct db {
	const struct driver *driver;
	char *name;
	bool writes;
	struct map statements;               /* as written -> its struct cached_statement */
	struct cached_statement *recent[61]; /* by the text's address, to spare hashing it */
};

/* Filters combine into many statements. Past this many, one is discarded after its use. */
static inline bool db_cache_is_full(const struct db *db)
{
	return db->statements.count >= 256;
}

struct driver {
	size_t size;      /* of the driver's connection */
	int dialect;      /* which side of {|} is its own */
	char placeholder; /* what stands before a parameter's number */

	/* close() is called after a failure too. */
	int (*open)(struct db *db, const char *location, struct error *err);
	void (*close)(struct db *db);
	void (*hold_files)(struct db *db, struct confinement *confinement);
	int (*begin)(struct db *db, struct error *err);
	int (*end)(struct db *db, bool commit, struct error *err); /* or else rolls back */
	int (*script)(struct db *db, const char *sql, struct error *err);
	void *(*prepare)(struct db *db, const char *sql, const struct db_statement *statement,
			 struct error *err);
	void (*discard)(void *prepared);
	/* Returns the rows visited, or with no visitor the rows changed. */
	int (*run)(struct db *db, void *prepared, const struct db_statement *statement,
		   db_visitor *visit, void *arg, struct error *err);
};

extern const struct driver sqlite_driver;
extern const struct driver postgres_driver;
