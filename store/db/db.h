/*
 * One connection to SQLite or PostgreSQL, for use within store/. One thread at a time.
 *
 * A statement is written once for both. Its parameters are $1, $2 and so on, and where the dialects
 * differ it has both texts as {SQLite's|PostgreSQL's}. Each is prepared at its first use.
 */
#pragma once

enum { DB_MAX_COLUMNS = 64, DB_WAIT_MS = 10000 };

enum db_type { DB_NULL, DB_INTEGER, DB_TEXT, DB_OTHER };

/* text is NULL or ends in a NUL. Only a text parameter may be NULL. */
struct db_value {
	enum db_type type;
	const char *text;
	size_t len;
	int64_t number;
};

static inline struct db_value db_int(int64_t number)
{
	return (struct db_value){ .type = DB_INTEGER, .number = number };
}

static inline struct db_value db_text(const char *text)
{
	return (struct db_value){ text ? DB_TEXT : DB_NULL, text, text ? strlen(text) : 0, 0 };
}

struct db_statement {
	const char *sql;
	const struct db_value *values;
	size_t count;
};

#define DB_SQL(sql, ...)                                                        \
	(&(struct db_statement){ sql, (const struct db_value[]){ __VA_ARGS__ }, \
				 sizeof((struct db_value[]){ __VA_ARGS__ }) /   \
					 sizeof(struct db_value) })
#define DB_PLAIN(sql) (&(struct db_statement){ sql, NULL, 0 })

/* The row is borrowed for the call, which must not use the connection. Return false to stop. */
typedef bool db_visitor(void *arg, const struct db_value *row);

struct confinement;
struct db;

bool db_is_url(const char *location);
/* A writer creates the file. For a reader, a missing one is an error with code ENOENT. */
MUST_CHECK int db_open(struct db **result, const char *location, bool writes, struct error *err);
void db_free(struct db *db);
/* See store_hold_files(). */
void db_hold_files(struct db *db, struct confinement *confinement);
/*
 * Opens or makes a private file beside a database's real path, with prefix and suffix around its
 * name. Returns its descriptor, and appends its path.
 */
MUST_CHECK int db_open_beside(const char *database, const char *prefix, const char *suffix,
			      struct buf *path, struct error *err);
/* The location without any password, for messages. A heap string. */
MUST_CHECK char *db_describe(const char *location);
/* Returns rc, and if that is a failure, puts the store's name before the error. */
MUST_CHECK int db_name_in_error(const struct db *db, int rc, struct error *err);

/* A writer waits for the write lock, for DB_WAIT_MS at most. A reader gets one view of all the
 * tables. */
MUST_CHECK int db_begin(struct db *db, struct error *err);
void db_rollback(struct db *db);
/* Commits, or rolls back if rc is a failure. Returns rc, or -1 if the commit failed. */
MUST_CHECK int db_end(struct db *db, int rc, struct error *err);

MUST_CHECK int db_do(struct db *db, const struct db_statement *statement, struct error *err);
/* The same, but returns the number of rows that it changed. */
MUST_CHECK int db_change(struct db *db, const struct db_statement *statement, struct error *err);
/* Returns the number of rows visited. Only one is in memory at a time. */
MUST_CHECK int db_each(struct db *db, const struct db_statement *statement, db_visitor *visit,
		       void *arg, struct error *err);
/* These two read the first row, and return 1, or 0 if there is none. A NULL reads as 0 or "". */
MUST_CHECK int db_get_ints(struct db *db, const struct db_statement *statement, int64_t *numbers,
			   size_t count, struct error *err);
MUST_CHECK int db_get_text(struct db *db, const struct db_statement *statement, struct buf *out,
			   struct error *err);
/* Runs statements that have no parameters. */
MUST_CHECK int db_script(struct db *db, const char *sql, struct error *err);
