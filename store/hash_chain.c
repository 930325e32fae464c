#include "store/internal.h"

void hash_chain_link_read(struct hash_chain_link *link, const struct db_value *values)
{
	link->seq = values[0].number;
	link->number = values[1].number;
	text_copy(link->hash, sizeof(link->hash), values[2].text ? values[2].text : "");
}

enum { VALUE_HEAD_MAX_BYTES = 11 };

#define COLUMN_NAME(index, column, form) [ROW_##index] = { #column, sizeof(#column) },

static const struct column_name {
	char name[16];
	size_t size;
} column_names[] = { COLUMN_NAME(SEQ, seq, NUMBER) ROW_SHOWN(COLUMN_NAME) ROW_HIDDEN(COLUMN_NAME) };

/* The name and a NUL, the type, the number or the text's length in LEB128, and the text. */
static char *encode(char *at, const struct column_name *column, const struct db_value *value)
{
	uint64_t rest = value->type == DB_TEXT ? value->len : (uint64_t)value->number;

	memcpy(at, column->name, sizeof(column->name));
	at += column->size;
	*at++ = "nit?"[value->type];
	for (; rest >= 0x80; rest >>= 7)
		*at++ = (char)(rest | 0x80);
	*at++ = (char)rest;
	if (value->len)
		memcpy(at, value->text, value->len);
	return at + value->len;
}

/* A NULL is left out, so that a column from a later schema leaves the older rows' hashes alone. */
void hash_chain_hash_row(const char *previous, const struct db_value *row, struct buf *scratch,
			 char hash[HASH_HEX_SIZE])
{
	const struct db_value before = db_text(previous);
	size_t size =
		before.len + (sizeof(column_names[0].name) + VALUE_HEAD_MAX_BYTES) * (ROW_HASH + 1);
	char *start, *at;

	for (int i = 0; i < ROW_HASH; i++)
		size += row[i].len;
	start = buf_reserve(scratch, size);
	at = encode(start, &column_names[ROW_HASH], &before);
	for (int i = 0; i < ROW_HASH; i++)
		if (row[i].type != DB_NULL)
			at = encode(at, &column_names[i], &row[i]);
	hash_bytes(start, (size_t)(at - start), hash);
}

static bool take_link(void *link, const struct db_value *row)
{
	hash_chain_link_read(link, row);
	return false;
}

int hash_chain_extend(struct store *store, struct db_value *row, struct error *err)
{
	/* Neither a pruned row's number nor a planted row's is used again. */
	static const char seq_sql[] =
		"SELECT max(seq) FROM (SELECT max(head_seq) AS seq FROM chains"
		" UNION ALL SELECT max(seq) FROM verdicts) ends";
	static const char head_sql[] =
		"SELECT head_seq, head_link, head_hash FROM chains WHERE tenant = $1";
	struct hash_chain_link *head =
		map_get_or_add(&store->heads, row[ROW_TENANT].text, sizeof(*head));
	struct buf scratch = BUF_INIT;

	if (!store->last_seq &&
	    db_get_ints(store->db, DB_PLAIN(seq_sql), &store->last_seq, 1, err) < 0)
		return -1;
	if (!head->seq) {
		if (db_each(store->db, DB_SQL(head_sql, row[ROW_TENANT]), take_link, head, err) < 0)
			return -1;
		strlist_add(&store->tenants, row[ROW_TENANT].text);
	}
	row[ROW_SEQ] = db_int(head->seq = ++store->last_seq);
	row[ROW_LINK] = db_int(++head->number);
	hash_chain_hash_row(head->hash, row, &scratch, head->hash);
	row[ROW_HASH] = db_text(head->hash);
	buf_release(&scratch);
	return 0;
}

int hash_chain_save_heads(struct store *store, struct error *err)
{
	static const char sql[] =
		"INSERT INTO chains VALUES ($1, 0, 0, '', $2, $3, $4) ON CONFLICT (tenant)"
		" DO UPDATE SET head_seq = $2, head_link = $3, head_hash = $4";

	for (size_t i = 0; i < store->tenants.count; i++) {
		const struct hash_chain_link *head =
			map_get(&store->heads, store->tenants.items[i]);

		if (db_do(store->db,
			  DB_SQL(sql, db_text(store->tenants.items[i]), db_int(head->seq),
				 db_int(head->number), db_text(head->hash)),
			  err) < 0)
			return -1;
	}
	return 0;
}

void hash_chain_hash_entry(const char *previous, const struct store_key *key, const char *role,
			   const char *text, int64_t time_ms, char hash[HASH_HEX_SIZE])
{
	char time[24];
	const char *const fields[] = { previous, key->tenant, key->subject, key->thread,
				       role,     text,        time };
	struct hash state;

	snprintf(time, sizeof(time), "%" PRId64, time_ms);
	hash_init(&state);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		hash_add_field(&state, fields[i]);
	hash_finish(&state, hash);
}

int hash_chain_read_entry(struct store *store, const struct store_key *key, int64_t seq,
			  struct buf *hash, struct error *err)
{
	static const char sql[] = "SELECT hash FROM entries WHERE " KEY_MATCHES " AND seq = $4";

	return seq ? db_get_text(store->db, DB_SQL(sql, KEY_VALUES(key), db_int(seq)), hash, err)
		   : 0;
}
