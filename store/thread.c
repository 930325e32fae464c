#include "policy/base/clock.h"
#include "policy/entry.h"
#include "store/chain.h"

int store_thread_ends(struct store *store, const struct store_key *key, int64_t *last_seq,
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
struct tail {
	int64_t last_seq, words_seq, now_ms;
	struct buf hash;
};

static int add_entry(struct store *store, const struct store_key *key, struct tail *tail,
		     const json_t *entry, struct error *err)
{
	static const char sql[] =
		"INSERT INTO entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
		" ON CONFLICT (tenant, subject, thread, id) WHERE id IS NOT NULL DO NOTHING";
	const char *role = doc_get_text(entry, "role"), *text = doc_get_text(entry, "text");
	char hash[HASH_HEX_SIZE];
	int added;

	chain_hash_entry(buf_text(&tail->hash), key, role, text, tail->now_ms, hash);
	added = db_change(store->db,
			  DB_SQL(sql, KEY_VALUES(key), db_int(tail->last_seq + 1),
				 db_text(doc_get_text(entry, "id")), db_text(role),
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
	struct tail tail = { .now_ms = clock_wall_ms() };
	int rc = store_thread_ends(store, key, &tail.last_seq, &tail.words_seq, err);

	if (rc == 0)
		rc = chain_read_entry(store, key, tail.last_seq, &tail.hash, err);
	for (size_t i = 0; rc == 0 && i < json_array_size(entries); i++)
		rc = add_entry(store, key, &tail, json_array_get(entries, i), err);
	buf_release(&tail.hash);
	if (rc < 0)
		return -1;
	return db_do(store->db,
		     DB_SQL(sql, KEY_VALUES(key), db_int(tail.last_seq), db_int(tail.words_seq),
			    db_int(tail.now_ms)),
		     err);
}

static bool take_entry(void *entries, const struct db_value *row)
{
	json_t *entry = json_object();

	doc_set_int(entry, "seq", row[0].number);
	doc_set_text(entry, "role", row[1].text);
	doc_set_text(entry, "text", row[2].text);
	json_array_append_new(entries, entry);
	return true;
}

#define SEQS(index, roles)                                                                      \
	"SELECT seq FROM entries {INDEXED BY " index "|} WHERE " KEY_MATCHES " AND role " roles \
	" AND seq <= $4 ORDER BY seq"
#define SAID SEQS("entries_said", "IN ('user', 'goal')")
#define UNVERIFIED SEQS("entries_unverified", "= 'unverified'")

int store_read_thread(struct store *store, const struct store_key *key, int64_t last_seq,
		      json_t **entries, struct error *err)
{
	static const char sql[] =
		"WITH said AS (SELECT seq FROM (" SAID " LIMIT 200) oldest"
		"  UNION SELECT seq FROM (" SAID " DESC LIMIT 200) newest"
		"  UNION SELECT seq FROM (" UNVERIFIED " DESC LIMIT 20) claimed),"
		" wanted AS (SELECT seq FROM said"
		"  UNION SELECT seq FROM entries WHERE " KEY_MATCHES " AND role = 'assistant'"
		"   AND seq IN (SELECT seq - 1 FROM said)"
		"  UNION SELECT seq FROM entries WHERE " KEY_MATCHES
		" AND seq > $4 - 200 AND seq <= $4)"
		" SELECT seq, role, text FROM entries WHERE " KEY_MATCHES
		" AND seq IN (SELECT seq FROM wanted) ORDER BY seq";
	json_t *found = json_array();

	if (last_seq > 0 && db_each(store->db, DB_SQL(sql, KEY_VALUES(key), db_int(last_seq)),
				    take_entry, found, err) < 0) {
		json_decref(found);
		return -1;
	}
	*entries = found;
	return 0;
}
