/* Notes and overrides: what the engine keeps outside the hash chain, and changes in place. */
#include "store/internal.h"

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

int store_add_override(struct store *store, const struct store_key *key, const char *action_key,
		       const char *review_id, const char *approver, int64_t expires_ms,
		       struct error *err)
{
	static const char sql[] =
		"INSERT INTO overrides VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT DO NOTHING";

	return db_change(store->db,
			 DB_SQL(sql, db_text(key->tenant), db_text(review_id),
				db_text(key->subject), db_text(action_key), db_text(approver),
				db_int(expires_ms)),
			 err);
}

static bool take_override(void *override, const struct db_value *row)
{
	*(json_t **) override =
		json_pack("{so so}", "review_id", jsonx_bytes(row[0].text, row[0].len), "approver",
			  jsonx_bytes(row[1].text, row[1].len));
	return false;
}

int store_find_override(struct store *store, const struct store_key *key, const char *action_key,
			int64_t now_ms, json_t **override, struct error *err)
{
	static const char sql[] =
		"SELECT review_id, approver FROM overrides {INDEXED BY overrides_open|}"
		" WHERE action_key = $1 AND spent_ms = 0 AND tenant = $2 AND subject = $3"
		" AND expires_ms > $4 ORDER BY expires_ms LIMIT 1";
	const struct db_statement *statement =
		DB_SQL(sql, db_text(action_key), db_text(key->tenant), db_text(key->subject),
		       db_int(now_ms));

	*override = NULL;
	return db_each(store->db, statement, take_override, override, err) < 0 ? -1 : 0;
}

int store_spend_override(struct store *store, const char *tenant, const char *review_id,
			 struct error *err)
{
	static const char sql[] = "UPDATE overrides SET spent_ms = $3"
				  " WHERE tenant = $1 AND review_id = $2 AND spent_ms = 0";

	return db_change(store->db,
			 DB_SQL(sql, db_text(tenant), db_text(review_id), db_int(clock_wall_ms())),
			 err);
}
