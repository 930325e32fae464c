/*
 * Only the start of a chain is removed, and its last link is kept, so the rest still verifies. A
 * batch is small, since reviews wait for the write lock that it holds.
 */
#include "policy/base/clock.h"
#include "store/audit/query.h"
#include "store/hash_chain.h"
#include "store/time_parse.h"

#include <sys/param.h>

#define BATCH "500"

enum {
	SPAN = 10000,             /* rows of any tenant that one batch may read past */
	OPEN_SESSION_MS = DAY_MS, /* a thread or window that is younger may be in use */
};

struct pruning {
	struct db *db;
	int64_t until_ms;
	int64_t working_until_ms; /* the same, for threads, windows and cached verdicts */
	int64_t removed;
	bool deleted; /* anything at all */
	bool more;
};

struct cut {
	int64_t until_ms;
	struct hash_chain_link last;
};

static bool extend_cut(void *arg, const struct db_value *row)
{
	struct cut *cut = arg;

	if (row[3].number >= cut->until_ms)
		return false;
	hash_chain_link_read(&cut->last, row);
	return true;
}

/* The tenant's rows after the chain's start and up to $2. */
#define START "(SELECT start_seq FROM chains WHERE tenant = $1)"
#define LEADING_ROWS "verdicts {NOT INDEXED|} WHERE tenant = $1 AND seq <= $2 AND seq > " START

/* *bound is the last seq for this batch to look at, or 0 when the tenant has nothing old. */
static int find_bound(struct pruning *pruning, struct db_value tenant, int64_t *bound,
		      struct error *err)
{
	static const char sql[] =
		"SELECT max(seq), (SELECT min(seq) FROM verdicts WHERE seq > " START ")"
		" FROM (SELECT seq FROM verdicts {INDEXED BY verdicts_tenant|}"
		" WHERE tenant = $1 AND time_ms < $2 ORDER BY time_ms LIMIT " BATCH ") oldest";
	int64_t seqs[2];

	if (db_get_ints(pruning->db, DB_SQL(sql, tenant, db_int(pruning->until_ms)), seqs, 2, err) <
	    0)
		return -1;
	*bound = !seqs[1] ? 0 : seqs[0] - SPAN < seqs[1] ? seqs[0] : seqs[1] + SPAN;
	return 0;
}

/* Returns the number of verdicts removed. */
static int remove_through(struct db *db, struct db_value tenant, const struct hash_chain_link *last,
			  struct error *err)
{
	static const char sql[] = "UPDATE chains SET start_seq = $2, start_link = $3, "
				  "start_hash = $4 WHERE tenant = $1";
	struct db_value seq = db_int(last->seq);
	int removed = db_change(db, DB_SQL("DELETE FROM " LEADING_ROWS, tenant, seq), err);

	if (removed < 0 ||
	    db_do(db, DB_SQL(sql, tenant, seq, db_int(last->number), db_text(last->hash)), err) < 0)
		return -1;
	return removed;
}

/* Returns 1 if it moved the chain's start. */
static int prune_verdicts(struct pruning *pruning, struct db_value tenant, struct error *err)
{
	static const char cut_sql[] =
		"SELECT seq, link, hash, time_ms FROM " LEADING_ROWS " ORDER BY seq LIMIT " BATCH;
	static const char skip_sql[] = "UPDATE chains SET start_seq = $2 WHERE tenant = $1";
	struct cut cut = { .until_ms = pruning->until_ms };
	struct db *db = pruning->db;
	int64_t bound;
	int rows;

	if (find_bound(pruning, tenant, &bound, err) < 0 ||
	    (rows = db_each(db, DB_SQL(cut_sql, tenant, db_int(bound)), extend_cut, &cut, err)) < 0)
		return -1;
	if (bound && rows == 0)
		return db_change(db, DB_SQL(skip_sql, tenant, db_int(bound)), err);
	if (cut.last.seq == 0)
		return 0;
	if ((rows = remove_through(db, tenant, &cut.last, err)) < 0)
		return -1;
	pruning->removed += rows;
	pruning->deleted = true;
	return 1;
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
	{ "DELETE FROM notes WHERE (tenant, subject, thread, name) IN "
	  "(SELECT tenant, subject, thread, name FROM notes"
	  " WHERE tenant = $1 AND used_ms < $2 LIMIT " BATCH ")",
	  false },
	{ "DELETE FROM texts WHERE id IN (SELECT id FROM texts"
	  " WHERE tenant = $1 AND used_ms <= $2 LIMIT " BATCH ")",
	  true },
	{ "DELETE FROM overrides WHERE tenant = $1 AND expires_ms < $2", true },
};

static int prune_unused_rows(struct pruning *pruning, const char *tenant, struct error *err)
{
	static const char oldest_sql[] =
		"SELECT min(time_ms) FROM ("
		"SELECT min(time_ms) AS time_ms FROM verdicts WHERE tenant = $1"
		" UNION ALL SELECT min(time_ms) FROM pending WHERE tenant = $1) kept";
	int64_t oldest_ms;

	if (db_get_ints(pruning->db, DB_SQL(oldest_sql, db_text(tenant)), &oldest_ms, 1, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(unused_rows); i++) {
		int64_t before_ms = !unused_rows[i].after_reviews ? pruning->working_until_ms
				    : oldest_ms                   ? oldest_ms
								  : INT64_MAX;
		int removed = db_change(
			pruning->db, DB_SQL(unused_rows[i].sql, db_text(tenant), db_int(before_ms)),
			err);

		if (removed < 0)
			return -1;
		pruning->deleted |= removed > 0;
	}
	pruning->more = pruning->deleted;
	return 0;
}

static int prune_tenant(struct pruning *pruning, const char *tenant, struct error *err)
{
	int moved = prune_verdicts(pruning, db_text(tenant), err);

	if (moved <= 0)
		return moved < 0 ? -1 : prune_unused_rows(pruning, tenant, err);
	pruning->more = true;
	return 0;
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
	doc_set_int(result, "would_remove", old);
	doc_set_int(result, "would_keep", all - old);
	return 0;
}

static int check_query(const struct audit_query *query, struct error *err)
{
	/* A filter that pruning ignored would remove more than was meant. */
	for (int i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		if (i != AUDIT_DRY_RUN && (query->values[i] != NULL) != (i == AUDIT_UNTIL))
			return error_set(err, "until: pruning needs it, and takes no filter");
	return time_parse_check_unit(query->values[AUDIT_UNTIL], err) < 0 ? error_wrap(err, "until")
									  : 0;
}

/*
 * The log is the tenant's thread with no subject and no name, which no caller can address. So it is
 * a hash chain, verify checks it, and copy takes it. It is never pruned, or one prune could hide
 * another.
 */
static int log_prune(struct store *store, const struct audit_query *query, const char *tenant,
		     int64_t until_ms, int64_t removed, struct error *err)
{
	struct buf text = BUF_INIT;
	char until[CLOCK_TEXT_SIZE];
	json_t *prune, *entries;
	int rc;

	clock_format(until_ms, until);
	prune = json_pack("{ss so ss ss sI}", "action", "prune", "by", doc_text(query->actor),
			  "via", query->via, "until", until, "removed", (json_int_t)removed);
	doc_dump(&text, prune);
	/* Batches that removed no verdict have equal texts, and with that as the id, one row. */
	entries = json_pack("[{ss ss ss*}]", "role", "admin", "text", text.data, "id",
			    removed ? NULL : text.data);
	rc = store_add_entries(store, &(struct store_key){ tenant, "", "" }, entries, err);
	json_decref(entries);
	json_decref(prune);
	buf_release(&text);
	return rc;
}

/* A batch ends with the first tenant that had anything to do. */
static int prune_batch(struct pruning *pruning, struct store *store,
		       const struct audit_query *query, const struct strlist *tenants,
		       struct error *err)
{
	for (size_t i = 0; !pruning->more && i < tenants->count; i++)
		if (prune_tenant(pruning, tenants->items[i], err) < 0 ||
		    (pruning->deleted && log_prune(store, query, tenants->items[i],
						   pruning->until_ms, pruning->removed, err) < 0))
			return -1;
	return 0;
}

int audit_prune(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	int64_t now_ms = clock_wall_ms(), until_ms = MIN(query->numbers[AUDIT_UNTIL], now_ms);
	struct pruning pruning = { store->db, until_ms,
				   .working_until_ms = MIN(until_ms, now_ms - OPEN_SESSION_MS) };
	struct strlist tenants = STRLIST_INIT;
	char until[CLOCK_TEXT_SIZE];
	struct error why;
	json_t *result;
	int rc;

	if (check_query(query, &why) < 0) {
		audit_answer_refuse(answer, AUDIT_BAD_QUERY, why.text);
		return 0;
	}
	clock_format(until_ms, until);
	result = json_pack("{ss}", "until", until);
	rc = find_tenants(store->db, query->tenant, &tenants, err);
	if (rc >= 0)
		rc = query->numbers[AUDIT_DRY_RUN]
			     ? preview(store->db, &tenants, until_ms, result, err)
			     : prune_batch(&pruning, store, query, &tenants, err);
	doc_set_int(result, "removed", pruning.removed);
	json_object_set_new(result, "more", json_boolean(pruning.more));
	audit_answer_set(answer, result);
	strlist_release(&tenants);
	return rc;
}
