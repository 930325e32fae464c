/* list and export: one page. A cursor names a row, so a late page costs what the first does. */
#include "store/audit/query.h"

struct page {
	struct audit_answer *answer;
	void (*add_row)(struct buf *out, const struct db_value *row);
	const char *between, *after;
	bool newest_first;
	int64_t last; /* the seq that following goes on from */
	int64_t size;
	int64_t rows;
	int64_t time_ms, seq; /* of the last row added */
	bool more;
};

static bool add_row(void *arg, const struct db_value *row)
{
	struct page *page = arg;
	struct buf *body = &page->answer->body;

	page->more = page->rows == page->size || body->len > AUDIT_PAGE_BYTES;
	if (page->more)
		return false;
	buf_add_text(body, page->rows++ ? page->between : "");
	page->add_row(body, row);
	buf_add_text(body, page->after);
	page->time_ms = row[ROW_TIME].number;
	page->seq = row[ROW_SEQ].number;
	return true;
}

/* By time from the cursor on, or with "after", in the order of recording. */
static int fill(struct page *page, struct store *store, struct audit_query query, struct error *err)
{
	const char *cursor = query.values[AUDIT_AFTER] ? NULL : query.values[AUDIT_CURSOR];
	struct sql_builder builder = { 0 };

	/* Given two bounds on one side, SQLite may start from the looser. */
	if (cursor)
		query.values[page->newest_first ? AUDIT_UNTIL : AUDIT_SINCE] = NULL;
	buf_printf(&builder.sql, "SELECT " ROW_SHOWN_COLUMNS "%s",
		   query.numbers[AUDIT_RECORDS] ? ", record" : "");
	sql_builder_add_filters(&builder, &query);
	if (cursor) {
		buf_printf(&builder.sql, " AND (time_ms, seq) %c", page->newest_first ? '<' : '>');
		sql_builder_add(&builder, " (?,", db_int(query.numbers[AUDIT_CURSOR]));
		sql_builder_add(&builder, " ?)",
				db_int(strtoll(strchr(cursor, '_') + 1, NULL, 10)));
	}
	if (query.values[AUDIT_AFTER]) {
		/* With this bound, following a quiet tenant does not read the others' rows each
		 * time. */
		sql_builder_add(&builder, " AND seq <= ?", db_int(page->last));
		sql_builder_add(&builder, " AND seq > ? ORDER BY seq",
				db_int(query.numbers[AUDIT_AFTER]));
	} else {
		buf_add_text(&builder.sql, page->newest_first ? " ORDER BY time_ms DESC, seq DESC"
							      : " ORDER BY time_ms, seq");
	}
	sql_builder_add(&builder, " LIMIT ?", db_int(page->size + 1));
	if (sql_builder_run(&builder, store, add_row, page, err) < 0)
		return -1;
	if (page->more && query.values[AUDIT_AFTER])
		page->last = page->seq;
	else if (page->more)
		snprintf(page->answer->next, AUDIT_CURSOR_SIZE, "%" PRId64 "_%" PRId64,
			 page->time_ms, page->seq);
	return 0;
}

/* One view of the tables, so that "last" neither skips nor repeats a row. */
int audit_list(struct store *store, const struct audit_query *query, struct audit_answer *answer,
	       struct error *err)
{
	static const char sql[] =
		"SELECT max(head_seq) FROM chains WHERE tenant = coalesce($1, tenant)";
	struct page page = { answer, .between = ",", .after = "", .newest_first = true };
	int rc;

	if (query->values[AUDIT_AFTER] && query->numbers[AUDIT_STATUS] == STATUS_PENDING)
		return audit_answer_refuse(answer, AUDIT_BAD_QUERY,
					   "status: pending reviews cannot be followed");
	page.add_row = query->numbers[AUDIT_RECORDS] ? row_add_json_with_record : row_add_json;
	page.size = audit_page_size(query, AUDIT_DEFAULT_LIMIT);
	audit_answer_start(answer, "application/json");
	buf_add_text(&answer->body, "{\"reviews\":[");
	if (db_begin(store->db, err) < 0)
		return -1;
	if ((rc = db_get_ints(store->db, DB_SQL(sql, db_text(query->tenant)), &page.last, 1,
			      err)) >= 0)
		rc = fill(&page, store, *query, err);
	buf_printf(&answer->body, *answer->next ? "],\"next\":\"%s\"" : "],\"next\":null%s",
		   answer->next);
	buf_printf(&answer->body, ",\"last\":%" PRId64 "}", page.last);
	return db_end(store->db, rc, err);
}

int audit_export(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		 struct error *err)
{
	bool csv = query->numbers[AUDIT_FORMAT] == AUDIT_CSV;
	struct page page = { answer, csv ? row_add_csv : row_add_json, "", csv ? "" : "\n",
			     .size = audit_page_size(query, AUDIT_MAX_LIMIT) };
	struct audit_query by_time = *query;

	audit_answer_start(answer, csv ? "text/csv; charset=utf-8" : "application/jsonl");
	if (csv && !query->values[AUDIT_CURSOR])
		row_add_csv_header(&answer->body);
	by_time.values[AUDIT_AFTER] = NULL;
	return fill(&page, store, by_time, err);
}
