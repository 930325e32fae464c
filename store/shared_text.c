#include "store/internal.h"

enum { GENERATION = 32768, CATCH_UP = 4096, KEY_SIZE = 32, USE_STEP_MS = 60000 };

/* A guess is checked against the table, so the start of the hash and of the tenant will do. */
static void make_key(char key[KEY_SIZE], const char *hash, const char *tenant)
{
	text_copy(key, KEY_SIZE / 2, hash ? hash : "");
	text_copy(key + strlen(key), KEY_SIZE / 2, tenant ? tenant : "");
}

static void remember(struct recent_texts *recent, const char *key, int64_t id)
{
	if (recent->young.count >= GENERATION) {
		map_release(&recent->old, NULL);
		recent->old = recent->young;
		recent->young = (struct map){ 0 };
	}
	map_put(&recent->young, key, (void *)(intptr_t)id);
}

static bool remember_row(void *recent, const struct db_value *row)
{
	char key[KEY_SIZE];

	make_key(key, row[1].text, row[2].text);
	remember(recent, key, row[0].number);
	return true;
}

/* Learns of the latest texts that other writers added, or this one before it was started again. */
static int catch_up(struct store *store, struct error *err)
{
	static const char sql[] = "SELECT id, hash, tenant FROM texts WHERE id > $1 AND id > $2";
	struct recent_texts *recent = &store->texts;
	int64_t last;

	if (db_get_ints(store->db, DB_PLAIN("SELECT max(id) FROM texts"), &last, 1, err) < 0 ||
	    (last > recent->last_id &&
	     db_each(store->db, DB_SQL(sql, db_int(recent->last_id), db_int(last - CATCH_UP)),
		     remember_row, recent, err) < 0))
		return -1;
	recent->last_id = last;
	recent->current = true;
	return 0;
}

/* Returns 1 if the ref is to a kept text. */
static int use_again(struct db *db, const char *tenant, const struct shared_text_ref *ref,
		     int64_t used_ms, struct error *err)
{
	static const char sql[] =
		"SELECT used_ms FROM texts WHERE id = $1 AND hash = $2 AND tenant = $3";
	struct db_value id = db_int(ref->id);
	int64_t before_ms;
	int found = db_get_ints(db, DB_SQL(sql, id, db_text(ref->hash), db_text(tenant)),
				&before_ms, 1, err);

	if (found <= 0 || before_ms >= used_ms)
		return found;
	return db_change(db,
			 DB_SQL("UPDATE texts SET used_ms = $2 WHERE id = $1", id, db_int(used_ms)),
			 err);
}

int shared_text_keep(struct store *store, const char *tenant, const char *text, int64_t time_ms,
		     struct shared_text_ref *ref, struct error *err)
{
	static const char sql[] = "INSERT {OR FAIL|} INTO texts VALUES ($1, $2, $3, $4, $5)";
	/* Rounded up, so that a busy text is rewritten once a minute at most. */
	int64_t used_ms = (time_ms / USE_STEP_MS + 1) * USE_STEP_MS;
	char key[KEY_SIZE];
	int rc = 0;

	if (!store->texts.current && catch_up(store, err) < 0)
		return -1;
	hash_bytes(text, strlen(text), ref->hash);
	make_key(key, ref->hash, tenant);
	void *guess = map_get(&store->texts.young, key);
	if ((ref->id = (intptr_t)(guess ? guess : map_get(&store->texts.old, key))))
		rc = use_again(store->db, tenant, ref, used_ms, err);
	if (rc == 0) {
		ref->id = ++store->texts.last_id;
		rc = db_do(store->db,
			   DB_SQL(sql, db_int(ref->id), db_text(tenant), db_int(used_ms),
				  db_text(ref->hash), db_text(text)),
			   err);
	}
	remember(&store->texts, key, ref->id);
	return rc < 0 ? -1 : 0;
}

int shared_text_read(struct store *store, const char *tenant, const struct shared_text_ref *ref,
		     struct buf *out, struct error *err)
{
	static const char sql[] = "SELECT text FROM texts WHERE id = $1 AND tenant = $2";
	static const char policy_sql[] =
		"SELECT document FROM policies WHERE hash = 'sha256:' || $1";
	char hash[HASH_HEX_SIZE];

	buf_set_len(out, 0);
	int found = db_get_text(store->db,
				ref->id ? DB_SQL(sql, db_int(ref->id), db_text(tenant))
					: DB_SQL(policy_sql, db_text(ref->hash)),
				out, err);
	if (found <= 0)
		return found;
	hash_bytes(out->data, out->len, hash);
	return text_is(hash, ref->hash);
}

void shared_text_format_ref(struct buf *out, const struct shared_text_ref *ref)
{
	buf_printf(out, "%" PRId64 " %s %s\n", ref->id, ref->hash, ref->role);
}

static const char *read_word(const char *at, char *word, size_t size)
{
	size_t len = strcspn(at, " \n"), kept = len < size ? len : size - 1;

	memcpy(word, at, kept);
	word[kept] = '\0';
	return at + len + (at[len] != '\0');
}

bool shared_text_parse_ref(const char **at, struct shared_text_ref *ref)
{
	char number[24];

	if (!*at || !**at)
		return false;
	*at = read_word(*at, number, sizeof(number));
	*at = read_word(*at, ref->hash, sizeof(ref->hash));
	*at = read_word(*at, ref->role, sizeof(ref->role));
	ref->id = strtoll(number, NULL, 10);
	return true;
}

bool shared_text_run_ref(const struct db_value *row, struct shared_text_ref *ref)
{
	if (!row[ROW_RUN_HASH].text)
		return false;
	*ref = (struct shared_text_ref){ .id = row[ROW_RUN_TEXT].number };
	text_copy(ref->hash, sizeof(ref->hash), row[ROW_RUN_HASH].text);
	return true;
}
