#include "store/store.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "store/hash_chain.h"
#include "store/internal.h"
#include "store/schema.h"

#include <errno.h>

char *store_locate(const char *setting)
{
	return setting ? mem_strdup(setting) : path_state("audit.db");
}

char *store_describe(const char *location)
{
	return db_describe(location);
}

static int open_any(struct store **result, const char *location, bool writes, struct error *err)
{
	struct db *db;

	if (db_open(&db, location, writes, err) < 0)
		return -1;
	if ((writes ? schema_migrate : schema_check)(db, err) < 0) {
		db_free(db);
		return -1;
	}
	*result = mem_alloc(sizeof(**result));
	(*result)->db = db;
	return 0;
}

/* Opening a file to write changes its journal mode, which must not happen to another program's. */
static bool is_foreign(const char *location, struct error *err)
{
	struct store *store = NULL;
	bool foreign = !db_is_url(location) && open_any(&store, location, false, err) < 0 &&
		       err->code == EEXIST;

	store_free(store);
	return foreign;
}

int store_open(struct store **result, const char *location, enum store_mode mode, struct error *err)
{
	if (!*location)
		return error_set(err, "the store's path is empty");
	if (mode == STORE_WRITE && is_foreign(location, err))
		return -1;
	return open_any(result, location, mode == STORE_WRITE, err);
}

int store_open_empty(struct store **result, struct error *err)
{
	return open_any(result, "", true, err);
}

static void forget_transaction(struct store *store)
{
	map_release(&store->heads, free);
	store->last_seq = 0;
	store->texts.current = false;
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
	return hash_chain_save_heads(store, err) < 0 ? -1 : db_commit(store->db, err);
}

void store_rollback(struct store *store)
{
	map_release(&store->policies, NULL);
	db_rollback(store->db);
}

int store_get_note(struct store *store, const struct store_key *key, const char *name,
		   struct buf *value, struct error *err)
{
	static const char sql[] = "SELECT value FROM notes WHERE " KEY_MATCHES " AND name = $4";

	return db_get_text(store->db, DB_SQL(sql, KEY_VALUES(key), db_text(name)), value, err);
}

int store_put_note(struct store *store, const struct store_key *key, const char *name,
		   const char *value, struct error *err)
{
	static const char sql[] = "INSERT INTO notes VALUES ($1, $2, $3, $4, $5, $6)"
				  " ON CONFLICT (tenant, subject, thread, name)"
				  " DO UPDATE SET used_ms = $5, value = $6";
	int64_t now_ms = clock_wall_ms();

	return db_do(store->db,
		     DB_SQL(sql, KEY_VALUES(key), db_text(name), db_int(now_ms), db_text(value)),
		     err);
}

int store_add_policy(struct store *store, const char *hash, const json_t *policy, struct error *err)
{
	static const char sql[] = "INSERT INTO policies VALUES ($1, $2) ON CONFLICT DO NOTHING";
	struct buf document = BUF_INIT;
	int rc;

	if (map_get(&store->policies, hash))
		return 0;
	map_put(&store->policies, hash, store);
	doc_dump(&document, policy);
	rc = db_do(store->db, DB_SQL(sql, db_text(hash), db_text(buf_text(&document))), err);
	buf_release(&document);
	return rc;
}
