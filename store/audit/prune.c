/*
 * Only the start of a chain is removed, and its last link is kept, so the rest still verifies. A
 * batch is small, since reviews wait for the write lock that it holds.
 */
#include "store/audit/query.h"
#include "store/time_parse.h"

#include <sys/param.h>

#define BATCH "500"

enum {
	SPAN = 10000,             /* rows of any tenant that one batch may read past */
	OPEN_SESSION_MS = DAY_MS, /* a thread or window that is younger may be in use */
};

/* One batch, which ends with the first tenant that had anything to do. */
struct prune_batch {
	struct db *db;
	struct db_value tenant;
	int64_t until_ms;
	char until[CLOCK_TEXT_SIZE];
	struct hash_chain_link cut; /* the last link to remove; seq is 0 if there is none */
	int removed;                /* verdicts */
	bool deleted;               /* anything at all */
	bool more;
};

static bool extend_cut(void *arg, const struct db_value *row)
{
	struct prune_batch *batch = arg;

	if (row[3].number >= batch->until_ms)
		return false;
	hash_chain_link_read(&batch->cut, row);
	return true;
}

/* The tenant's rows after the chain's start and up to $2. */
#define START "(SELECT start_seq FROM chains WHERE tenant = $1)"
#define LEADING_ROWS "verdicts {NOT INDEXED|} WHERE tenant = $1 AND seq <= $2 AND seq > " START

/* Returns 1 if it moved the chain's start past rows that were all other tenants'. */
static int find_cut(struct prune_batch *batch, struct error *err)
{
	static const char ends_sql[] =
		"SELECT max(seq), (SELECT min(seq) FROM verdicts WHERE seq > " START ")"
		" FROM (SELECT seq FROM verdicts {INDEXED BY verdicts_tenant|}"
		" WHERE tenant = $1 AND time_ms < $2 ORDER BY time_ms LIMIT " BATCH ") oldest";
	static const char cut_sql[] =
		"SELECT seq, link, hash, time_ms FROM " LEADING_ROWS " ORDER BY seq LIMIT " BATCH;
	static const char skip_sql[] =
		"UPDATE chains SET start_seq = $2 WHERE tenant = $1 AND start_seq < $2";
	int64_t seqs[2]; /* of the tenant's last old row, and of anyone's first after the start */

	if (db_get_ints(batch->db, DB_SQL(ends_sql, batch->tenant, db_int(batch->until_ms)), seqs,
			2, err) < 0)
		return -1;
	if (!seqs[0] || !seqs[1])
		return 0;
	struct db_value bound = db_int(seqs[0] - SPAN < seqs[1] ? seqs[0] : seqs[1] + SPAN);
	int rows =
		db_each(batch->db, DB_SQL(cut_sql, batch->tenant, bound), extend_cut, batch, err);
	if (rows == 0)
		return db_change(batch->db, DB_SQL(skip_sql, batch->tenant, bound), err);
	return rows < 0 ? -1 : 0;
}

static int remove_verdicts(struct prune_batch *batch, struct error *err)
{
	static const char sql[] = "UPDATE chains SET start_seq = $2, start_link = $3, "
				  "start_hash = $4 WHERE tenant = $1";
	struct db_value tenant = batch->tenant, seq = db_int(batch->cut.seq);

	batch->deleted = true;
	batch->removed =
		db_change(batch->db, DB_SQL("DELETE FROM " LEADING_ROWS, tenant, seq), err);
	if (batch->removed < 0)
		return -1;
	return db_do(batch->db,
		     DB_SQL(sql, tenant, seq, db_int(batch->cut.number), db_text(batch->cut.hash)),
		     err);
}

#define IS_ITS_THREAD "r.thread = t.thread AND r.subject = t.subject AND r.tenant = t.tenant"
#define OF_IDLE_THREADS                                                                      \
	" WHERE (tenant, subject, thread) IN (SELECT tenant, subject, thread FROM threads t" \
	"  WHERE tenant = $1 AND used_ms < $2 AND thread <> ''"                              \
	"  AND NOT EXISTS (SELECT 1 FROM verdicts r {INDEXED BY verdicts_thread|} "          \
	"WHERE " IS_ITS_THREAD ")"                                                           \
	"  AND NOT EXISTS (SELECT 1 FROM pending r WHERE " IS_ITS_THREAD ")"                 \
	"  ORDER BY used_ms, subject, thread LIMIT 10)"

/* What no kept review needs. $2 is the cut-off, or with after_reviews the oldest kept review. */
static const struct {
	const char *sql;
	bool after_reviews;
} unused_rows[] = {
	{ "DELETE FROM entries" OF_IDLE_THREADS, false },
	{ "DELETE FROM notes" OF_IDLE_THREADS, false },
	{ "DELETE FROM threads" OF_IDLE_THREADS, false },
	/* The note of no tenant is the salt of the store's key. */
	{ "DELETE FROM notes WHERE (tenant, subject, thread, name) IN "
	  "(SELECT tenant, subject, thread, name FROM notes"
	  " WHERE tenant = $1 AND tenant <> '' AND used_ms < $2 LIMIT " BATCH ")",
	  false },
	{ "DELETE FROM texts WHERE id IN (SELECT id FROM texts"
	  " WHERE tenant = $1 AND used_ms <= $2 LIMIT " BATCH ")",
	  true },
	{ "DELETE FROM overrides WHERE tenant = $1 AND expires_ms < $2", true },
};

static int remove_unused_rows(struct prune_batch *batch, struct error *err)
{
	static const char oldest_sql[] =
		"SELECT coalesce(min(time_ms), $2) FROM ("
		"SELECT min(time_ms) AS time_ms FROM verdicts WHERE tenant = $1"
		" UNION ALL SELECT min(time_ms) FROM pending WHERE tenant = $1) kept";
	int64_t idle_ms = MIN(batch->until_ms, clock_wall_ms() - OPEN_SESSION_MS), oldest_ms;
	int rc = db_get_ints(batch->db, DB_SQL(oldest_sql, batch->tenant, db_int(INT64_MAX)),
			     &oldest_ms, 1, err);

	for (size_t i = 0; rc >= 0 && i < COUNT_OF(unused_rows); i++) {
		struct db_value before = db_int(unused_rows[i].after_reviews ? oldest_ms : idle_ms);

		rc = db_change(batch->db, DB_SQL(unused_rows[i].sql, batch->tenant, before), err);
		batch->deleted |= rc > 0;
	}
	return rc;
}

static bool add_tenant(void *tenants, const struct db_value *row)
{
	strlist_add(tenants, row[0].text);
	return true;
}

/* A tenant may have threads and no verdict yet. */
static int find_tenants(struct db *db, const char *only, struct strlist *tenants, struct error *err)
{
	static const char sql[] =
		"WITH RECURSIVE with_threads (tenant) AS (SELECT min(tenant) FROM threads UNION ALL"
		"  SELECT (SELECT min(tenant) FROM threads WHERE tenant > w.tenant)"
		"  FROM with_threads w WHERE w.tenant IS NOT NULL)"
		" SELECT tenant FROM with_threads WHERE tenant IS NOT NULL"
		" UNION SELECT tenant FROM chains";

	if (!only)
		return db_each(db, DB_PLAIN(sql), add_tenant, tenants, err);
	strlist_add(tenants, only);
	return 0;
}

/* Pruning stops at the tenant's first row that is new enough, whatever the times of those after. */
static int preview(struct db *db, const struct strlist *tenants, int64_t until_ms, json_t *result,
		   struct error *err)
{
	static const char sql[] =
		"SELECT count(*) FILTER (WHERE kept.seq IS NULL OR v.seq < kept.seq), count(*)"
		" FROM (SELECT min(seq) AS seq FROM verdicts {INDEXED BY verdicts_tenant|}"
		"  WHERE tenant = $1 AND time_ms >= $2) kept, verdicts v WHERE v.tenant = $1";
	int64_t old = 0, all = 0, counts[2];

	for (size_t i = 0; i < tenants->count; i++) {
		if (db_get_ints(db, DB_SQL(sql, db_text(tenants->items[i]), db_int(until_ms)),
				counts, 2, err) < 0)
			return -1;
		old += counts[0];
		all += counts[1];
	}
	jsonx_set_int(result, "would_remove", old);
	jsonx_set_int(result, "would_keep", all - old);
	return 0;
}

/*
 * The log is the tenant's thread with no subject and no name, which no caller can address. So it is
 * a hash chain, verify checks it, and copy takes it. It is never pruned, or one prune could hide
 * another.
 */
static int log_prune(const struct prune_batch *batch, struct store *store,
		     const struct audit_query *query, struct error *err)
{
	json_t *entries, *prune = json_pack("{ss so ss ss si}", "action", "prune", "by",
					    jsonx_text(query->actor), "via", query->via, "until",
					    batch->until, "removed", batch->removed);
	struct buf text = BUF_INIT;

	jsonx_dump(&text, prune);
	/* Batches that removed no verdict have equal texts, and with that as the id, one row. */
	entries = json_pack("[{ss ss ss*}]", "role", "admin", "text", text.data, "id",
			    batch->removed ? NULL : text.data);
	int rc = store_add_entries(store, &(struct store_key){ batch->tenant.text, "", "" },
				   entries, err);
	json_decref(entries);
	json_decref(prune);
	buf_release(&text);
	return rc;
}

/* What the verdicts used goes only when no old verdict is left. */
static int prune_tenant(struct prune_batch *batch, struct store *store,
			const struct audit_query *query, struct error *err)
{
	int skipped = find_cut(batch, err);

	if (skipped < 0 ||
	    (!skipped && (batch->cut.seq ? remove_verdicts : remove_unused_rows)(batch, err) < 0))
		return -1;
	batch->more = skipped || batch->deleted;
	return batch->deleted ? log_prune(batch, store, query, err) : 0;
}

int audit_prune(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	struct prune_batch batch = { store->db, .until_ms = MIN(query->numbers[AUDIT_UNTIL],
								clock_wall_ms()) };
	struct strlist tenants = STRLIST_INIT;

	/* A filter that pruning ignored would remove more than was meant. */
	for (int i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		if (i != AUDIT_DRY_RUN && (query->values[i] != NULL) != (i == AUDIT_UNTIL))
			return audit_answer_refuse(answer, AUDIT_BAD_QUERY,
						   "until: pruning needs it, and takes no filter");
	if (time_parse_check_unit(query->values[AUDIT_UNTIL], err) < 0) {
		error_prepend(err, "until");
		return audit_answer_refuse(answer, AUDIT_BAD_QUERY, err->text);
	}
	clock_format(batch.until_ms, batch.until);
	json_t *result = json_pack("{ss}", "until", batch.until);
	int rc = find_tenants(store->db, query->tenant, &tenants, err);
	if (rc >= 0 && query->numbers[AUDIT_DRY_RUN])
		rc = preview(store->db, &tenants, batch.until_ms, result, err);
	for (size_t i = 0;
	     rc >= 0 && !query->numbers[AUDIT_DRY_RUN] && !batch.more && i < tenants.count; i++) {
		batch.tenant = db_text(tenants.items[i]);
		rc = prune_tenant(&batch, store, query, err);
	}
	jsonx_set_int(result, "removed", batch.removed);
	json_object_set_new(result, "more", json_boolean(batch.more));
	audit_answer_set(answer, result);
	strlist_release(&tenants);
	return rc < 0 ? -1 : 0;
}
