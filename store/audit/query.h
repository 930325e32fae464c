/* What the audit's operations share: a query as SQL, and the ways to answer. */
#pragma once

#include "store/audit.h"
#include "store/internal.h"

/* A statement that is built up piece by piece. Zeroed is empty. Values are borrowed. */
struct sql_builder {
	struct buf sql;
	struct db_value values[DB_MAX_COLUMNS];
	size_t count;
};

/* Appends sql, with each ? in it standing for this one value. */
void sql_builder_add(struct sql_builder *builder, const char *sql, struct db_value value);
/* Appends " FROM ... WHERE ..." for the query's tenant and filters. */
void sql_builder_add_filters(struct sql_builder *builder, const struct audit_query *query);
/* Runs it as db_each() does, and releases it. */
MUST_CHECK int sql_builder_run(struct sql_builder *builder, struct store *store, db_visitor *visit,
			       void *arg, struct error *err);

enum audit_format { AUDIT_JSONL, AUDIT_CSV };
enum { AUDIT_GROUP_BY_DAY = 1, DAY_MS = 86400000 };
/* What group_by may be: a column's name, or "day". */
extern const char *const audit_groupings[14];

/* The query's limit, or else fallback, and never past AUDIT_MAX_LIMIT. */
int64_t audit_page_size(const struct audit_query *query, int64_t fallback);

void audit_answer_start(struct audit_answer *answer, const char *content_type);
