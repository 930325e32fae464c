#include "store/schema.h"

#include "embedded/store.h"

#include <errno.h>
#include <inttypes.h>

static const char *const migrations[] = {
	embedded_store_schema_1_tables_sql,
	embedded_store_schema_2_views_sql,
};

enum { CURRENT = COUNT_OF(migrations) };

static int read_version(struct db *db, int64_t *version, struct error *err)
{
	static const char has_tables[] = "SELECT 1 {FROM sqlite_schema LIMIT 1|"
					 "WHERE to_regclass('schema_version') IS NOT NULL}";
	static const char sql[] =
		"SELECT {user_version FROM pragma_user_version|version FROM schema_version}";
	int found = db_get_ints(db, DB_PLAIN(has_tables), version, 1, err);

	if (found <= 0)
		return found;
	if (db_get_ints(db, DB_PLAIN(sql), version, 1, err) < 0)
		return -1;
	if (*version <= 0)
		return error_set(err, "the database holds tables that are not approvd's");
	if (*version > CURRENT)
		return error_set(err,
				 "the store has schema version %" PRId64 ", which is newer than "
				 "this approvd's %d; upgrade approvd",
				 *version, CURRENT);
	return 0;
}

static int apply_missing(struct db *db, struct error *err)
{
	char stamp[80];
	int64_t version;

	if (read_version(db, &version, err) < 0)
		return -1;
	if (version == CURRENT)
		return 0;
	for (; version < CURRENT; version++)
		if (db_script(db, migrations[version], err) < 0)
			return -1;
	snprintf(stamp, sizeof(stamp), "{PRAGMA user_|UPDATE schema_version SET }version = %d",
		 CURRENT);
	return db_script(db, stamp, err);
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
	if (version == 0) {
		error_fill(err, 0, "the database holds no approvd store");
		err->code = ENOENT;
		return -1;
	}
	if (version < CURRENT)
		return error_set(err, "the store has an older schema; a review, or approvd serve, "
				      "brings it up to date");
	return 0;
}
