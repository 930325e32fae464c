#include "policy/entry.h"
#include "store/internal.h"

#include <sys/param.h>

int store_last_entries(struct store *store, const struct store_key *key, int64_t *last_seq,
		       int64_t *words_seq, struct error *err)
{
	static const char sql[] = "SELECT last_seq, words_seq FROM threads WHERE " KEY_MATCHES;
	int64_t ends[2];

	if (db_get_ints(store->db, DB_SQL(sql, KEY_VALUES(key)), ends, 2, err) < 0)
		return -1;
	*last_seq = ends[0];
	*words_seq = ends[1];
	return 0;
}

/* The end of a thread, as entries are added. */
struct thread_tail {
	int64_t last_seq, words_seq, now_ms;
	struct buf hash;
};

static int add_entry(struct store *store, const struct store_key *key, struct thread_tail *tail,
		     const json_t *entry, struct error *err)
{
	static const char sql[] =
		"INSERT INTO entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
		" ON CONFLICT (tenant, subject, thread, id) WHERE id IS NOT NULL DO NOTHING";
	const char *role = jsonx_get_text(entry, "role"), *text = jsonx_get_text(entry, "text");
	char hash[HASH_HEX_SIZE];

	hash_chain_hash_entry(buf_text(&tail->hash), key, role, text, tail->now_ms, hash);
	int added = db_change(store->db,
			      DB_SQL(sql, KEY_VALUES(key), db_int(tail->last_seq + 1),
				     db_text(jsonx_get_text(entry, "id")), db_text(role),
				     db_int(tail->now_ms), db_text(hash), db_text(text)),
			      err);
	if (added <= 0)
		return added;
	tail->last_seq++;
	if (entry_is_words(entry_role(entry)))
		tail->words_seq = tail->last_seq;
	buf_set_len(&tail->hash, 0);
	buf_add_text(&tail->hash, hash);
	return 0;
}

int store_add_entries(struct store *store, const struct store_key *key, const json_t *entries,
		      struct error *err)
{
	static const char sql[] = "INSERT INTO threads VALUES ($1, $2, $3, $4, $5, $6)"
				  " ON CONFLICT (tenant, subject, thread)"
				  " DO UPDATE SET last_seq = $4, words_seq = $5, used_ms = $6";
	struct thread_tail tail = { .now_ms = clock_wall_ms() };
	int rc = store_last_entries(store, key, &tail.last_seq, &tail.words_seq, err);
	int64_t words_before = tail.words_seq;

	if (rc == 0)
		rc = hash_chain_read_entry(store, key, tail.last_seq, &tail.hash, err);
	for (size_t i = 0; rc >= 0 && i < json_array_size(entries); i++)
		rc = add_entry(store, key, &tail, json_array_get(entries, i), err);
	buf_release(&tail.hash);
	if (rc < 0 || db_do(store->db,
			    DB_SQL(sql, KEY_VALUES(key), db_int(tail.last_seq),
				   db_int(tail.words_seq), db_int(tail.now_ms)),
			    err) < 0)
		return -1;
	return tail.words_seq != words_before;
}

/* An entry counts for about the least that a prompt would spend on it. */
enum { ENTRY_OVERHEAD_BYTES = 40, ENTRY_COUNTED_MAX_BYTES = 400 };

struct thread_reader {
	json_t *entries;    /* in order */
	int64_t bytes_left; /* for this query */
};

/* The queries overlap, so an entry may come twice. */
static bool take_entry(void *arg, const struct db_value *row)
{
	struct thread_reader *reader = arg;
	size_t low = 0, high = json_array_size(reader->entries);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (jsonx_get_int(json_array_get(reader->entries, middle), "seq") < row[0].number)
			low = middle + 1;
		else
			high = middle;
	}
	if (jsonx_get_int(json_array_get(reader->entries, low), "seq") != row[0].number)
		json_array_insert_new(reader->entries, low,
				      json_pack("{sI so so}", "seq", (json_int_t)row[0].number,
						"role", jsonx_bytes(row[1].text, row[1].len),
						"text", jsonx_bytes(row[2].text, row[2].len)));
	reader->bytes_left -=
		ENTRY_OVERHEAD_BYTES + (int64_t)MIN(row[2].len, ENTRY_COUNTED_MAX_BYTES);
	return reader->bytes_left >= 0;
}

#define ENTRIES "SELECT seq, role, text FROM entries "
#define UP_TO_LAST " WHERE " KEY_MATCHES " AND seq <= $4"
#define SAID "{INDEXED BY entries_said|}" UP_TO_LAST " AND role IN ('user', 'goal') ORDER BY seq"

int store_read_thread(struct store *store, const struct store_key *key, int64_t last_seq,
		      int64_t max_bytes, json_t **entries, struct error *err)
{
	static const struct {
		const char *sql;
		int share; /* it reads one part in this many of max_bytes */
	} queries[] = {
		{ ENTRIES SAID " LIMIT 200", 3 },
		{ ENTRIES SAID " DESC LIMIT 500", 1 },
		{ ENTRIES "{INDEXED BY entries_unverified|}" UP_TO_LAST
			  " AND role = 'unverified' ORDER BY seq DESC LIMIT 100",
		  4 },
		{ ENTRIES UP_TO_LAST " AND role = 'assistant' AND seq IN (SELECT seq - 1 FROM "
				     "entries " SAID " DESC LIMIT 30) ORDER BY seq DESC",
		  2 },
		{ ENTRIES UP_TO_LAST " ORDER BY seq DESC LIMIT 200", 2 },
	};
	struct thread_reader reader = { .entries = json_array() };
	int rc = 0;

	for (size_t i = 0; rc >= 0 && last_seq > 0 && i < COUNT_OF(queries); i++) {
		reader.bytes_left = max_bytes / queries[i].share;
		rc = db_each(store->db, DB_SQL(queries[i].sql, KEY_VALUES(key), db_int(last_seq)),
			     take_entry, &reader, err);
	}
	if (rc < 0) {
		json_decref(reader.entries);
		return -1;
	}
	*entries = reader.entries;
	return 0;
}
