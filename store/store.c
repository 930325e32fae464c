#include "store/store.h"

#include "store/internal.h"

#include "embedded/store.h"

/* Each is released, and so never changes: a new schema is one more file in schema/. */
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

/* For a reader, only checks that none is missing. */
static int migrate(struct db *db, bool writes, struct error *err)
{
	int64_t version;

	if (read_version(db, &version, err) < 0)
		return -1;
	if (version == CURRENT)
		return 0;
	if (!writes && version == 0)
		return refuse(db, ENOENT, "the database holds no approvd store", err);
	if (!writes)
		return refuse(db, ESTALE, "it has an older schema; run approvd audit migrate", err);
	for (; version < CURRENT; version++)
		if (db_script(db, migrations[version], err) < 0)
			return -1;
	return db_do(db, DB_SQL("UPDATE approvd_schema SET version = $1", db_int(CURRENT)), err);
}

char *store_locate(const char *setting)
{
	return setting ? mem_strdup(setting) : path_state("audit.db");
}

static int open_any(struct store **result, const char *location, bool writes, struct error *err)
{
	struct db *db;

	if (db_open(&db, location, writes, err) < 0)
		return -1;
	/* In one transaction, so that replicas may start together. */
	if (writes ? db_begin(db, err) < 0 || db_end(db, migrate(db, true, err), err) < 0
		   : migrate(db, false, err) < 0) {
		db_free(db);
		return -1;
	}
	*result = mem_alloc(sizeof(**result));
	(*result)->db = db;
	return 0;
}

int store_open(struct store **result, const char *location, enum store_mode mode, struct error *err)
{
	struct store *reader = NULL;

	if (!*location)
		return error_set(err, "the store's path is empty");
	/* Opening a file to write changes its journal mode, which another program's must keep. */
	if (mode == STORE_WRITE && !db_is_url(location) &&
	    open_any(&reader, location, false, err) < 0 && err->code == EEXIST)
		return -1;
	store_free(reader);
	return open_any(result, location, mode == STORE_WRITE, err);
}

int store_open_empty(struct store **result, struct error *err)
{
	return open_any(result, "", true, err);
}

static void forget_transaction(struct store *store)
{
	map_release(&store->heads, free);
	strlist_release(&store->tenants);
	store->last_seq = 0;
	store->texts.current = false;
}

void store_hold_files(struct store *store, struct confinement *confinement)
{
	db_hold_files(store->db, confinement);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	forget_transaction(store);
	map_release(&store->policies, NULL);
	map_release(&store->texts.young, NULL);
	map_release(&store->texts.old, NULL);
	db_free(store->db);
	free(store);
}

int store_begin(struct store *store, struct error *err)
{
	forget_transaction(store);
	return db_begin(store->db, err);
}

int store_commit(struct store *store, struct error *err)
{
	return hash_chain_save_heads(store, err) < 0 ? -1 : db_end(store->db, 0, err);
}

void store_rollback(struct store *store)
{
	map_release(&store->policies, NULL);
	db_rollback(store->db);
}

int store_add_policy(struct store *store, const char *hash, const json_t *policy, struct error *err)
{
	static const char sql[] = "INSERT INTO policies VALUES ($1, $2) ON CONFLICT DO NOTHING";
	struct buf document = BUF_INIT;

	if (map_get(&store->policies, hash))
		return 0;
	map_put(&store->policies, hash, store);
	jsonx_dump(&document, policy);
	int rc = db_do(store->db, DB_SQL(sql, db_text(hash), db_text(buf_text(&document))), err);
	buf_release(&document);
	return rc;
}
