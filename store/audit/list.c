/* list and export: one page. A cursor names a row, so a late page costs what the first does. */
#include "store/audit/query.h"
#include "store/row.h"

#include <inttypes.h>

struct page {
	struct audit_answer *answer;
	void (*add_row)(struct buf *out, const struct db_value *row);
	const char *between, *after;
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

static void start(struct sql_builder *builder, const struct audit_query *query)
{
	buf_add_text(&builder->sql, "SELECT " ROW_SHOWN_COLUMNS);
	buf_add_text(&builder->sql, query->numbers[AUDIT_RECORDS] ? ", record" : "");
	sql_builder_add_filters(builder, query);
}

static int fill(struct page *page, struct store *store, struct sql_builder *builder,
		struct error *err)
{
	sql_builder_add(builder, " LIMIT ?", db_int(page->size + 1));
	return sql_builder_run(builder, store, add_row, page, err) < 0 ? -1 : 0;
}

static int fill_by_time(struct page *page, struct store *store, const struct audit_query *query,
			bool newest_first, struct error *err)
{
	struct audit_query rest = *query;
	struct sql_builder builder = { 0 };
	int64_t time_ms, seq;

	rest.values[AUDIT_AFTER] = NULL;
	/* Given two bounds on one side, SQLite may start from the looser. */
	if (query->values[AUDIT_CURSOR])
		rest.values[newest_first ? AUDIT_UNTIL : AUDIT_SINCE] = NULL;
	start(&builder, &rest);
	if (query->values[AUDIT_CURSOR] &&
	    audit_cursor_parse(query->values[AUDIT_CURSOR], &time_ms, &seq)) {
		sql_builder_add(&builder,
				newest_first ? " AND (time_ms, seq) < (?,"
					     : " AND (time_ms, seq) > (?,",
				db_int(time_ms));
		sql_builder_add(&builder, " ?)", db_int(seq));
	}
	buf_add_text(&builder.sql,
		     newest_first ? " ORDER BY time_ms DESC, seq DESC" : " ORDER BY time_ms, seq");
	if (fill(page, store, &builder, err) < 0)
		return -1;
	if (page->more)
		snprintf(page->answer->next, AUDIT_CURSOR_SIZE, "%" PRId64 "_%" PRId64,
			 page->time_ms, page->seq);
	return 0;
}

/* With last as its bound, following a quiet tenant does not read the others' rows each time. */
static int fill_after(struct page *page, struct store *store, const struct audit_query *query,
		      int64_t last, struct error *err)
{
	struct sql_builder builder = { 0 };

	start(&builder, query);
	sql_builder_add(&builder, " AND seq > ?", db_int(query->numbers[AUDIT_AFTER]));
	sql_builder_add(&builder, " AND seq <= ? ORDER BY seq", db_int(last));
	return fill(page, store, &builder, err);
}

static int list(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	static const char last_sql[] =
		"SELECT max(head_seq) FROM chains WHERE tenant = coalesce($1, tenant)";
	struct page page = { answer,
			     query->numbers[AUDIT_RECORDS] ? row_add_json_with_record
							   : row_add_json,
			     ",", "", .size = audit_page_size(query, AUDIT_DEFAULT_LIMIT) };
	bool follows = query->values[AUDIT_AFTER];
	int64_t last;

	buf_add_text(&answer->body, "{\"reviews\":[");
	if (db_get_ints(store->db, DB_SQL(last_sql, db_text(query->tenant)), &last, 1, err) < 0 ||
	    (follows ? fill_after(&page, store, query, last, err)
		     : fill_by_time(&page, store, query, true, err)) < 0)
		return -1;
	buf_printf(&answer->body, *answer->next ? "],\"next\":\"%s\"" : "],\"next\":null%s",
		   answer->next);
	buf_printf(&answer->body, ",\"last\":%" PRId64 "}", follows && page.more ? page.seq : last);
	return 0;
}

/* One view of the tables, so that "last" neither skips nor repeats a row. */
int audit_list(struct store *store, const struct audit_query *query, struct audit_answer *answer,
	       struct error *err)
{
	audit_answer_start(answer, "application/json");
	if (query->values[AUDIT_AFTER] && query->numbers[AUDIT_STATUS] == STATUS_PENDING) {
		audit_answer_refuse(answer, AUDIT_BAD_QUERY,
				    "status: pending reviews cannot be followed");
		return 0;
	}
	if (db_begin(store->db, err) < 0)
		return -1;
	return db_end(store->db, list(store, query, answer, err), err);
}

int audit_export(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		 struct error *err)
{
	bool csv = query->numbers[AUDIT_FORMAT] == AUDIT_CSV;
	struct page page = { answer, csv ? row_add_csv : row_add_json, "", csv ? "" : "\n",
			     .size = audit_page_size(query, AUDIT_MAX_LIMIT) };

	audit_answer_start(answer, csv ? "text/csv; charset=utf-8" : "application/jsonl");
	if (csv && !query->values[AUDIT_CURSOR])
		row_add_csv_header(&answer->body);
	return fill_by_time(&page, store, query, false, err);
}
