#include "store/audit/query.h"

#define PATTERN "'%' || replace(replace(replace(?, '!', '!!'), '%', '!%'), '_', '!_') || '%'"
#define CONTAINS " {LIKE|ILIKE} " PATTERN " ESCAPE '!'"

/*
 * Each filter's condition, and the index that serves it, if any. The first one that has an index
 * leads, so the most selective come first. A partial index is used only if the statement spells out
 * its condition, which is therefore added for any value but `outside`.
 */
static const struct sql_filter {
	enum audit_parameter parameter;
	const char *condition;
	const char *index;
	const char *partial;
	const char *outside;
} filters[] = {
	{ AUDIT_THREAD, " AND thread = ?", .index = "thread" },
	{ AUDIT_HOST, " AND host = ?", .index = "host" },
	{ AUDIT_STATUS, " AND status = ?", "incomplete", " AND status = 'incomplete'", "decided" },
	{ AUDIT_SUBJECT, " AND subject = ?", .index = "subject" },
	{ AUDIT_DENIED, " AND outcome = 'deny'", .index = "denied" },
	{ AUDIT_KIND, " AND kind = ?", "kind", " AND kind <> 'command'", "command" },
	{ AUDIT_RISK, " AND risk = ?", .index = "risk" },
	{ AUDIT_DECIDER, " AND decider = ?", .index = "decider" },
	/* Senders may choose ids, and their job-1 is not the start of job-12. */
	{ AUDIT_RUN,
	  .condition = " AND (run = ? OR (substr(run, 1, length(?)) = ? AND length(run) = 24))" },
	{ AUDIT_REPOSITORY, .condition = " AND repository = ?" },
	{ AUDIT_AGENT, .condition = " AND agent = ?" },
	{ AUDIT_PROGRAM, .condition = " AND program = ?" },
	{ AUDIT_RULE,
	  .condition = " AND (rule = ? OR substr(rule, length(rule) - length(?)) = '/' || ?)" },
	{ AUDIT_GREP,
	  .condition = " AND (summary" CONTAINS " OR reason" CONTAINS " OR action" CONTAINS ")" },
};

void sql_builder_add(struct sql_builder *builder, const char *sql, struct db_value value)
{
	if (strchr(sql, '?'))
		builder->values[builder->count++] = value;
	for (; *sql; sql++)
		if (*sql == '?')
			buf_printf(&builder->sql, "$%zu", builder->count);
		else
			buf_add_char(&builder->sql, *sql);
}

static bool applies(const struct sql_filter *filter, const struct audit_query *query)
{
	return filter->parameter == AUDIT_DENIED ? query->numbers[AUDIT_DENIED] != 0
						 : query->values[filter->parameter] != NULL;
}

/* SQLite keeps no statistics here, and left to itself would often pick the tenant's index. */
static void add_verdicts(struct buf *sql, const struct audit_query *query)
{
	const char *index = query->tenant ? "tenant" : "time", *partial = NULL;

	if (query->values[AUDIT_AFTER]) {
		buf_add_text(sql, " FROM verdicts {NOT INDEXED|} WHERE true");
		return;
	}
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		if (filters[i].index && applies(&filters[i], query) &&
		    !text_is(query->values[filters[i].parameter], filters[i].outside)) {
			index = filters[i].index;
			partial = filters[i].partial;
			break;
		}
	}
	buf_printf(sql, " FROM verdicts {INDEXED BY verdicts_%s|} WHERE true%s", index,
		   partial ? partial : "");
}

void sql_builder_add_filters(struct sql_builder *builder, const struct audit_query *query)
{
	if (query->numbers[AUDIT_STATUS] == STATUS_PENDING)
		buf_add_text(&builder->sql, " FROM pending WHERE true");
	else
		add_verdicts(&builder->sql, query);
	if (query->tenant)
		sql_builder_add(builder, " AND tenant = ?", db_text(query->tenant));
	for (size_t i = 0; i < COUNT_OF(filters); i++)
		if (applies(&filters[i], query))
			sql_builder_add(builder, filters[i].condition,
					db_text(query->values[filters[i].parameter]));
	if (query->values[AUDIT_SINCE])
		sql_builder_add(builder, " AND time_ms >= ?", db_int(query->numbers[AUDIT_SINCE]));
	if (query->values[AUDIT_UNTIL])
		sql_builder_add(builder, " AND time_ms < ?", db_int(query->numbers[AUDIT_UNTIL]));
}

int sql_builder_run(struct sql_builder *builder, struct store *store, db_visitor *visit, void *arg,
		    struct error *err)
{
	struct db_statement statement = { builder->sql.data, builder->values, builder->count };
	int rc = db_each(store->db, &statement, visit, arg, err);

	buf_release(&builder->sql);
	return rc;
}
