#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "store/audit/query.h"
#include "store/chain.h"
#include "store/row.h"

#include <inttypes.h>

/* One tenant's chain: its ends as the store states them, and how far the rows have led. */
struct walk {
	struct chain_link start, head, reached;
};

struct check {
	struct map walks;
	struct strlist tenants;
	const char *wanted; /* the head from before, until it has been seen */
	struct buf problem;
	json_t *bad_row;
	struct buf scratch;
	int64_t entry_seq; /* of the last entry read */
	char entry_hash[HASH_HEX_SIZE];
};

static void note_hash(struct check *check, const char *hash)
{
	if (text_is(hash, check->wanted))
		check->wanted = NULL;
}

static bool start_walk(void *arg, const struct db_value *row)
{
	struct walk *walk = mem_alloc(sizeof(*walk));
	const char *tenant = row[0].text ? row[0].text : "";
	struct check *check = arg;

	chain_link_read(&walk->start, row + 1);
	chain_link_read(&walk->head, row + 4);
	walk->reached = walk->start;
	note_hash(check, walk->start.hash);
	free(map_put(&check->walks, tenant, walk));
	strlist_add(&check->tenants, tenant);
	return true;
}

static bool blame_row(struct check *check, const struct db_value *row, const char *why)
{
	const char *id = row[ROW_ID].text ? row[ROW_ID].text : "";

	check->bad_row =
		json_pack("{sI so}", "seq", (json_int_t)row[ROW_SEQ].number, "id", doc_text(id));
	buf_printf(&check->problem, "row %" PRId64 " (review %s) %s", row[ROW_SEQ].number, id, why);
	return false;
}

/* It follows a row's own columns. */
#define SEEN_ENTRY_HASH                                                                          \
	", CASE WHEN thread_hash IS NOT NULL THEN (SELECT hash FROM entries e WHERE e.tenant = " \
	"v.tenant"                                                                               \
	" AND e.subject = v.subject AND e.thread = v.thread AND e.seq = v.thread_seq) END"

static bool check_row(void *arg, const struct db_value *row)
{
	struct check *check = arg;
	struct walk *walk =
		row[ROW_TENANT].text ? map_get(&check->walks, row[ROW_TENANT].text) : NULL;
	struct chain_link link = { .seq = row[ROW_SEQ].number, .number = row[ROW_LINK].number };

	if (!walk || link.number > walk->head.number)
		return blame_row(check, row, "is no part of its tenant's chain");
	if (link.number <= walk->reached.number)
		return blame_row(check, row, "is out of order");
	if (link.number - 1 != walk->reached.number)
		return blame_row(check, row, "follows a row that was removed or moved");
	chain_hash(walk->reached.hash, row, &check->scratch, link.hash);
	if (!text_is(link.hash, row[ROW_HASH].text))
		return blame_row(check, row, "was changed");
	if (row[ROW_THREAD_HASH].text &&
	    !text_is(row[ROW_THREAD_HASH].text, row[ROW_HASH + 1].text))
		return blame_row(check, row,
				 "was judged on a thread that has been cut or rewritten");
	note_hash(check, link.hash);
	walk->reached = link;
	return true;
}

static bool check_text(void *arg, const struct db_value *row)
{
	struct check *check = arg;
	char hash[HASH_HEX_SIZE];

	hash_bytes(row[1].text, row[1].len, hash);
	if (!text_is(hash, row[0].text))
		buf_printf(&check->problem, "the text with the hash %s was changed",
			   row[0].text ? row[0].text : "");
	return !check->problem.len;
}

static bool check_entry(void *arg, const struct db_value *row)
{
	const struct store_key key = { row[0].text, row[1].text, row[2].text };
	int64_t seq = row[3].number;
	struct check *check = arg;

	chain_hash_entry(seq == 1 ? "" : check->entry_hash, &key, row[4].text, row[5].text,
			 check->entry_hash);
	if ((seq != 1 && seq != check->entry_seq + 1) || !text_is(check->entry_hash, row[6].text))
		buf_printf(&check->problem,
			   "entry %" PRId64
			   " of thread %s was changed, or follows one that was removed",
			   seq, key.thread ? key.thread : "");
	check->entry_seq = seq;
	return !check->problem.len;
}

static void check_ends(struct check *check)
{
	for (size_t i = 0; !check->problem.len && i < check->tenants.count; i++) {
		const struct walk *walk = map_get(&check->walks, check->tenants.items[i]);

		if (!text_is(walk->reached.hash, walk->head.hash))
			buf_printf(&check->problem,
				   "the chain of tenant %s should end at row %" PRId64
				   ", but its last rows were removed or replaced",
				   check->tenants.items[i], walk->head.seq);
	}
	if (!check->problem.len && check->wanted)
		buf_add_text(&check->problem, "no row has that head: the chain was cut, rewritten, "
					      "or pruned past it");
}

#define OF_TENANT " WHERE ($1 IS NULL OR tenant = $1)"

static int check_all(struct check *check, struct db *db, const char *tenant, struct error *err)
{
	static const struct {
		const char *sql;
		db_visitor *visit;
	} steps[] = {
		{ "SELECT tenant, start_seq, start_link, start_hash, head_seq, head_link, head_hash"
		  " FROM chains" OF_TENANT " ORDER BY tenant",
		  start_walk },
		{ "SELECT " ROW_COLUMNS SEEN_ENTRY_HASH " FROM verdicts v {NOT INDEXED|}" OF_TENANT
		  " ORDER BY seq",
		  check_row },
		{ "SELECT hash, text FROM texts {NOT INDEXED|}" OF_TENANT, check_text },
		{ "SELECT tenant, subject, thread, seq, role, text, hash FROM entries" OF_TENANT
		  " ORDER BY tenant, subject, thread, seq",
		  check_entry },
	};

	for (size_t i = 0; !check->problem.len && i < COUNT_OF(steps); i++)
		if (db_each(db, DB_SQL(steps[i].sql, db_text(tenant)), steps[i].visit, check, err) <
		    0)
			return -1;
	check_ends(check);
	return 0;
}

static json_t *describe(const struct check *check)
{
	json_t *chains = json_array();

	for (size_t i = 0; i < check->tenants.count; i++) {
		const struct walk *walk = map_get(&check->walks, check->tenants.items[i]);
		json_t *chain = json_object();

		doc_set_text(chain, "tenant", check->tenants.items[i]);
		doc_set_int(chain, "rows", walk->reached.number - walk->start.number);
		doc_set_int(chain, "pruned", walk->start.number);
		doc_set_text(chain, "head", walk->reached.hash);
		json_array_append_new(chains, chain);
	}
	return json_pack("{sb so? sO? so}", "ok", !check->problem.len, "problem",
			 check->problem.len ? doc_text(check->problem.data) : NULL, "row",
			 check->bad_row, "chains", chains);
}

int audit_verify(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		 struct error *err)
{
	struct check check = { .wanted = query->values[AUDIT_HEAD] };
	int rc = db_begin(store->db, err);

	if (rc == 0)
		rc = db_end(store->db, check_all(&check, store->db, query->tenant, err), err);
	if (rc == 0)
		audit_answer_set(answer, describe(&check));
	map_release(&check.walks, free);
	strlist_release(&check.tenants);
	buf_release(&check.problem);
	buf_release(&check.scratch);
	json_decref(check.bad_row);
	return rc;
}
