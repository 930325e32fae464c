#include "store/schema.h"

#include "embedded/store.h"

#include <errno.h>
#include <inttypes.h>

/* Each is released, and so never changes: a new schema is one more file. */
static const char *const migrations[] = {
	embedded_store_schema_1_tables_sql,
	embedded_store_schema_2_views_sql,
};

enum { CURRENT = COUNT_OF(migrations) };

static int refuse(struct db *db, int code, const char *why, struct error *err)
{
	int rc = db_name_in_error(db, error_set(err, "%s", why), err);

	err->code = code;
	return rc;
}

/* An empty database has version 0. A PostgreSQL one may hold others' tables too. */
static int read_version(struct db *db, int64_t *version, struct error *err)
{
	static const char tables_sql[] =
		"SELECT {max(name = 'approvd_schema'), count(*) FROM sqlite_schema|"
		"count(to_regclass('approvd_schema')), 0}";
	int64_t tables[2];

	*version = 0;
	if (db_get_ints(db, DB_PLAIN(tables_sql), tables, 2, err) < 0 ||
	    (tables[0] &&
	     db_get_ints(db, DB_PLAIN("SELECT version FROM approvd_schema"), version, 1, err) < 0))
		return -1;
	if (*version <= 0 && (tables[0] || tables[1]))
		return refuse(db, EEXIST, "it holds tables that are not approvd's", err);
	if (*version <= CURRENT)
		return 0;
	error_fill(err, 0,
		   "its schema version, %" PRId64 ", is newer than this approvd's, %d; "
		   "upgrade approvd",
		   *version, CURRENT);
	return db_name_in_error(db, -1, err);
}

static int apply_missing(struct db *db, struct error *err)
{
	int64_t version;

	if (read_version(db, &version, err) < 0)
		return -1;
	if (version == CURRENT)
		return 0;
	for (; version < CURRENT; version++)
		if (db_script(db, migrations[version], err) < 0)
			return -1;
	return db_do(db, DB_SQL("UPDATE approvd_schema SET version = $1", db_int(CURRENT)), err);
}

int schema_migrate(struct db *db, struct error *err)
{
	return db_begin(db, err) < 0 ? -1 : db_end(db, apply_missing(db, err), err);
}

int schema_check(struct db *db, struct error *err)
{
	int64_t version;

	if (read_version(db, &version, err) < 0)
		return -1;
	if (version == 0)
		return refuse(db, ENOENT, "the database holds no approvd store", err);
	if (version < CURRENT)
		return refuse(db, ESTALE, "it has an older schema; run approvd audit migrate", err);
	return 0;
}
