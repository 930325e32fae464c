#include "store/audit/query.h"

#define POLICY_PREFIX "sha256:"

enum { BATCH = 2000, CACHE_SLOTS = 8191 };

/* One tenant's chain: its ends as the store states them, and how far the rows have led. */
struct chain_walk {
	const char *tenant;
	struct hash_chain_link start, head, reached;
	int64_t first_ms; /* of its first row */
};

/* A shared text or a policy that a row names by its hash. */
struct reference {
	struct shared_text_ref text;
	const char *tenant; /* the same pointer for all of a tenant's rows */
	int64_t seq;        /* of the row */
};

struct verification {
	struct map walks;
	struct strlist tenants;
	const char *wanted; /* the head from before, until a row has had it */
	struct buf problem;
	json_t *bad_row;
	json_t *prunes;
	struct buf scratch;
	struct reference *unchecked; /* those of this batch */
	size_t unchecked_count, capacity;
	struct reference *seen; /* a direct-mapped cache, so that few are read twice */
	int64_t seq;            /* of the last row read */
	int64_t entry_seq;      /* of the last entry read */
	char entry_hash[HASH_HEX_SIZE];
};

/* The start's hash does not count as the wanted head: anyone could forge rows onto it. */
static bool start_walk(void *arg, const struct db_value *row)
{
	const char *tenant = row[0].text ? row[0].text : "";
	struct verification *check = arg;
	struct chain_walk *walk = map_get_or_add(&check->walks, tenant, sizeof(*walk));

	hash_chain_link_read(&walk->start, row + 1);
	hash_chain_link_read(&walk->head, row + 4);
	walk->reached = walk->start;
	strlist_add(&check->tenants, tenant);
	walk->tenant = check->tenants.items[check->tenants.count - 1];
	return true;
}

static bool report_problem(struct verification *check, int64_t seq, const char *id, const char *why)
{
	json_decref(check->bad_row);
	check->bad_row = json_pack("{sI so}", "seq", (json_int_t)seq, "id", jsonx_text(id));
	buf_set_len(&check->problem, 0);
	buf_printf(&check->problem, "row %" PRId64 " (review %s) %s", seq, id, why);
	return false;
}

static bool report_bad_row(struct verification *check, const struct db_value *row, const char *why)
{
	return report_problem(check, row[ROW_SEQ].number, row[ROW_ID].text ? row[ROW_ID].text : "",
			      why);
}

static void add_reference(struct verification *check, const struct reference *reference)
{
	uint64_t slot;

	memcpy(&slot, reference->text.hash, sizeof(slot));
	struct reference *seen = &check->seen[(slot + (uintptr_t)reference->tenant) % CACHE_SLOTS];
	if (seen->tenant == reference->tenant && seen->text.id == reference->text.id &&
	    text_is(seen->text.hash, reference->text.hash))
		return;
	check->unchecked = mem_grow(check->unchecked, check->unchecked_count, &check->capacity,
				    sizeof(*reference));
	*seen = check->unchecked[check->unchecked_count++] = *reference;
}

static void add_references(struct verification *check, const char *tenant,
			   const struct db_value *row)
{
	const char *context = row[ROW_CONTEXT].text, *policy = row[ROW_POLICY].text;
	struct reference reference = { .tenant = tenant, .seq = row[ROW_SEQ].number };

	if (policy && text_starts(policy, POLICY_PREFIX)) {
		text_copy(reference.text.hash, HASH_HEX_SIZE, policy + strlen(POLICY_PREFIX));
		add_reference(check, &reference);
	}
	if (shared_text_run_ref(row, &reference.text))
		add_reference(check, &reference);
	while (shared_text_parse_ref(&context, &reference.text))
		add_reference(check, &reference);
}

static int check_references(struct verification *check, struct store *store, struct error *err)
{
	static const char id_sql[] = "SELECT id FROM verdicts WHERE seq = $1";
	const struct reference *last = NULL;
	struct buf id = BUF_INIT;
	int found = 1;

	for (size_t i = 0; found > 0 && i < check->unchecked_count; i++) {
		last = &check->unchecked[i];
		found = shared_text_read(store, last->tenant, &last->text, &check->scratch, err);
	}
	check->unchecked_count = 0;
	if (found != 0)
		return found;
	found = db_get_text(store->db, DB_SQL(id_sql, db_int(last->seq)), &id, err);
	report_problem(check, last->seq, buf_text(&id),
		       last->text.id ? "names a text that was changed or removed"
				     : "names a policy that was changed or removed");
	buf_release(&id);
	return found;
}

/* It follows a row's own columns. */
#define SEEN_ENTRY_HASH                                                                \
	", CASE WHEN thread_hash IS NOT NULL THEN (SELECT hash FROM entries e"         \
	" WHERE e.tenant = v.tenant AND e.subject = v.subject AND e.thread = v.thread" \
	" AND e.seq = v.thread_seq) END"

static bool check_row(void *arg, const struct db_value *row)
{
	struct verification *check = arg;
	struct chain_walk *walk =
		row[ROW_TENANT].text ? map_get(&check->walks, row[ROW_TENANT].text) : NULL;
	struct hash_chain_link link = { .seq = row[ROW_SEQ].number,
					.number = row[ROW_LINK].number };

	if (!walk || link.number > walk->head.number)
		return report_bad_row(check, row, "is no part of its tenant's chain");
	if (link.number <= walk->reached.number)
		return report_bad_row(check, row, "is out of order");
	if (link.number - 1 != walk->reached.number)
		return report_bad_row(check, row, "follows a row that was removed or moved");
	hash_chain_hash_row(walk->reached.hash, row, &check->scratch, link.hash);
	if (!text_is(link.hash, row[ROW_HASH].text))
		return report_bad_row(check, row, "was changed");
	if (row[ROW_THREAD_HASH].text &&
	    !text_is(row[ROW_THREAD_HASH].text, row[ROW_HASH + 1].text))
		return report_bad_row(check, row,
				      "was judged on a thread that has been cut or rewritten");
	if (text_is(link.hash, check->wanted))
		check->wanted = NULL;
	if (!walk->first_ms)
		walk->first_ms = row[ROW_TIME].number;
	add_references(check, walk->tenant, row);
	walk->reached = link;
	check->seq = link.seq;
	return true;
}

#define OF_TENANT " WHERE ($1 IS NULL OR tenant = $1)"

/* In batches, since what the rows refer to can be read only between statements. */
static int check_rows(struct verification *check, struct store *store, const char *tenant,
		      struct error *err)
{
	static const char sql[] =
		"SELECT " ROW_COLUMNS SEEN_ENTRY_HASH " FROM verdicts v {NOT INDEXED|}" OF_TENANT
		" AND seq >= $2 ORDER BY seq LIMIT $3";

	for (int64_t from = INT64_MIN;; from = check->seq + 1) {
		int rows = db_each(store->db,
				   DB_SQL(sql, db_text(tenant), db_int(from), db_int(BATCH)),
				   check_row, check, err);

		if (rows < 0 || check_references(check, store, err) < 0)
			return -1;
		if (check->problem.len || rows < BATCH || check->seq == INT64_MAX)
			return 0;
	}
}

static bool agree(const json_t *one, const json_t *other, const char *key)
{
	return json_equal(json_object_get(one, key), json_object_get(other, key));
}

/* The batches of one prune, and a run of retention's, are listed as one. */
static void list_prune(json_t *prunes, const char *tenant, int64_t time_ms, const char *text,
		       const char *hash)
{
	size_t last = json_array_size(prunes) - 1;
	json_t *prune = row_parse(text, strlen(text)), *before = json_array_get(prunes, last);
	char time[CLOCK_TEXT_SIZE];

	clock_format(time_ms, time);
	json_object_del(prune, "action");
	jsonx_set_text(prune, "tenant", tenant);
	jsonx_set_text(prune, "time", time);
	jsonx_set_text(prune, "head", hash);
	if (agree(prune, before, "tenant") && agree(prune, before, "by") &&
	    agree(prune, before, "via") &&
	    (agree(prune, before, "until") ||
	     text_is(jsonx_get_text(prune, "via"), AUDIT_VIA_RETENTION))) {
		jsonx_set_int(prune, "removed",
			      jsonx_get_int(prune, "removed") + jsonx_get_int(before, "removed"));
		json_array_remove(prunes, last);
	}
	json_array_append_new(prunes, prune);
}

static bool check_entry(void *arg, const struct db_value *row)
{
	const struct store_key key = { row[0].text, row[1].text, row[2].text };
	int64_t seq = row[3].number;
	struct verification *check = arg;

	hash_chain_hash_entry(seq == 1 ? "" : check->entry_hash, &key, row[4].text, row[5].text,
			      row[6].number, check->entry_hash);
	if ((seq != 1 && (seq < 1 || seq - 1 != check->entry_seq)) ||
	    !text_is(check->entry_hash, row[7].text))
		buf_printf(&check->problem,
			   "entry %" PRId64
			   " of thread %s was changed, or follows one that was removed",
			   seq,
			   key.thread && *key.thread ? key.thread : "\"\", the log of prunes,");
	check->entry_seq = seq;
	if (check->problem.len)
		return false;
	if (text_is(key.thread, "") && row[5].text) {
		list_prune(check->prunes, key.tenant, row[6].number, row[5].text, row[7].text);
		if (text_is(row[7].text, check->wanted))
			check->wanted = NULL;
	}
	return true;
}

static int check_all(struct verification *check, struct store *store, const char *tenant,
		     struct error *err)
{
	static const char chains_sql[] =
		"SELECT tenant, start_seq, start_link, start_hash, head_seq, head_link, head_hash"
		" FROM chains" OF_TENANT " ORDER BY tenant";
	static const char entries_sql[] =
		"SELECT tenant, subject, thread, seq, role, text, time_ms, hash FROM "
		"entries" OF_TENANT " ORDER BY tenant, subject, thread, seq";
	static const char cut_logs_sql[] =
		"SELECT 'the last rows of tenant ' || tenant || '''s log of prunes were removed'"
		" FROM threads t" OF_TENANT " AND thread = '' AND NOT EXISTS"
		" (SELECT 1 FROM entries e WHERE e.tenant = t.tenant AND e.subject = t.subject"
		" AND e.thread = '' AND e.seq = t.last_seq)";

	if (db_each(store->db, DB_SQL(chains_sql, db_text(tenant)), start_walk, check, err) < 0 ||
	    check_rows(check, store, tenant, err) < 0 ||
	    (!check->problem.len && db_each(store->db, DB_SQL(entries_sql, db_text(tenant)),
					    check_entry, check, err) < 0) ||
	    (!check->problem.len && db_get_text(store->db, DB_SQL(cut_logs_sql, db_text(tenant)),
						&check->problem, err) < 0))
		return -1;
	return 0;
}

/* Also checks that each walk reached its chain's end, and that one of them met the wanted head. */
static json_t *conclude(struct verification *check)
{
	json_t *chains = json_array();

	for (size_t i = 0; i < check->tenants.count; i++) {
		const struct chain_walk *walk = map_get(&check->walks, check->tenants.items[i]);
		json_t *chain = json_object();
		char first[CLOCK_TEXT_SIZE];

		if (!check->problem.len && !text_is(walk->reached.hash, walk->head.hash))
			buf_printf(&check->problem,
				   "the chain of tenant %s should end at row %" PRId64
				   ", but its last rows were removed or replaced",
				   walk->tenant, walk->head.seq);
		clock_format(walk->first_ms, first);
		jsonx_set_text(chain, "tenant", walk->tenant);
		jsonx_set_int(chain, "rows", walk->reached.number - walk->start.number);
		jsonx_set_int(chain, "pruned", walk->start.number);
		jsonx_set_text(chain, "since", walk->first_ms ? first : NULL);
		jsonx_set_text(chain, "head", walk->reached.hash);
		json_array_append_new(chains, chain);
	}
	if (!check->problem.len && check->wanted)
		buf_add_text(&check->problem, "no row has that head: the chain was cut, rewritten, "
					      "or pruned past it");
	return json_pack("{sb so? sO? so sO}", "ok", !check->problem.len, "problem",
			 check->problem.len ? jsonx_text(check->problem.data) : NULL, "row",
			 check->bad_row, "chains", chains, "prunes", check->prunes);
}

int audit_verify(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		 struct error *err)
{
	struct verification check = { .wanted = query->values[AUDIT_HEAD],
				      .prunes = json_array(),
				      .seen = mem_alloc(CACHE_SLOTS * sizeof(*check.seen)) };
	int rc = db_begin(store->db, err);

	if (rc == 0)
		rc = db_end(store->db, check_all(&check, store, query->tenant, err), err);
	if (rc == 0)
		audit_answer_set(answer, conclude(&check));
	map_release(&check.walks, free);
	strlist_release(&check.tenants);
	buf_release(&check.problem);
	buf_release(&check.scratch);
	free(check.unchecked);
	free(check.seen);
	json_decref(check.bad_row);
	json_decref(check.prunes);
	return rc;
}
