/* Turns rows back into reviews, each with its whole record. */
#include "store/internal.h"

static bool take_row(void *rows, const struct db_value *values)
{
	json_t *record = row_parse(values[ROW_RECORD].text, values[ROW_RECORD].len);
	struct buf shown = BUF_INIT, refs = BUF_INIT;
	struct shared_text_ref run;

	row_add_json(&shown, values);
	json_t *row = row_parse(shown.data, shown.len);
	buf_release(&shown);
	json_object_set(record, "action", json_object_get(row, "action"));
	/* Until restore_texts(), these two hold the refs of their texts. */
	if (shared_text_run_ref(values, &run))
		shared_text_format_ref(&refs, &run);
	jsonx_set_text(record, "run", refs.data);
	jsonx_set_text(record, "context", values[ROW_CONTEXT].text);
	buf_release(&refs);
	json_object_set_new(row, "record", record);
	json_object_set_new(row, "tries", row_parse(values[ROW_TRIES].text, values[ROW_TRIES].len));
	jsonx_set_text(row, "action_key", values[ROW_ACTION_KEY].text);
	jsonx_set_int(row, "time_ms", values[ROW_TIME].number);
	jsonx_set_int(row, "thread_seq", values[ROW_THREAD_SEQ].number);
	if (values[ROW_EXPIRES].type == DB_INTEGER)
		jsonx_set_int(row, "expires_ms", values[ROW_EXPIRES].number);
	json_array_append_new(rows, row ? row : json_null());
	return true;
}

/* Replaces the refs at the record's key, if there are any, by a {"role", "text"} for each. */
static int read_texts(struct store *store, json_t *row, const char *key, struct error *err)
{
	json_t *record = json_object_get(row, "record"), *entries = json_array();
	const char *refs = jsonx_get_text(record, key), *id = jsonx_get_text(row, "id");
	struct buf text = BUF_INIT;
	struct shared_text_ref ref;
	int found = record != NULL;

	while (found > 0 && shared_text_parse_ref(&refs, &ref)) {
		found = shared_text_read(store, jsonx_get_text(row, "tenant"), &ref, &text, err);
		json_array_append_new(entries, json_pack("{so so}", "role", jsonx_text(ref.role),
							 "text", jsonx_text(buf_text(&text))));
	}
	if (json_array_size(entries))
		json_object_set(record, key, entries);
	json_decref(entries);
	buf_release(&text);
	return found ? found
		     : error_set(err, "review %s in the store is damaged; see audit verify",
				 id ? id : "");
}

static int restore_texts(struct store *store, json_t *row, struct error *err)
{
	json_t *record = json_object_get(row, "record");
	const char *run;

	if (read_texts(store, row, "context", err) < 0 || read_texts(store, row, "run", err) < 0)
		return -1;
	if ((run = jsonx_get_text(json_array_get(json_object_get(record, "run"), 0), "text")))
		json_object_set_new(record, "run", row_parse(run, strlen(run)));
	return 0;
}

static int read_rows(struct store *store, const struct db_statement *statement, json_t **result,
		     struct error *err)
{
	json_t *rows = json_array();
	int rc = db_each(store->db, statement, take_row, rows, err);

	for (size_t i = 0; rc >= 0 && i < json_array_size(rows); i++)
		rc = restore_texts(store, json_array_get(rows, i), err);
	if (rc < 0) {
		json_decref(rows);
		return -1;
	}
	*result = rows;
	return 0;
}

int store_find_review(struct store *store, const char *tenant, const char *id, json_t **row,
		      struct error *err)
{
	static const char sql[] =
		"SELECT " ROW_COLUMNS ", NULL FROM verdicts {INDEXED BY verdicts_id|}"
		" WHERE " ID_MATCHES " AND tenant = $2 UNION ALL"
		" SELECT " ROW_COLUMNS ", expires_ms FROM pending WHERE id = $1 AND tenant = $2";
	json_t *rows;

	if (read_rows(store, DB_SQL(sql, db_text(id), db_text(tenant)), &rows, err) < 0)
		return -1;
	*row = json_incref(json_array_get(rows, 0));
	json_decref(rows);
	return 0;
}

int store_find_expired(struct store *store, int64_t now_ms, int limit, json_t **rows,
		       struct error *err)
{
	static const char sql[] = "SELECT " ROW_COLUMNS ", expires_ms FROM pending"
				  " WHERE expires_ms <= $1 ORDER BY expires_ms LIMIT $2";

	return read_rows(store, DB_SQL(sql, db_int(now_ms), db_int(limit)), rows, err);
}
