/* The selected verdicts with their records, for judging them again. */
#include "reviewer/cli/audit/subcommand.h"

static int visit_row(json_t *row, past_review_visitor *visit, void *arg, struct error *err)
{
	json_t *record = json_object_get(row, "record");
	struct past_review past = { .row = row };

	json_object_set(record, "action", json_object_get(row, "action"));
	if (record_init(&past.record, record, err) < 0)
		return error_wrap(err, "the stored record of review %s", jsonx_get_text(row, "id"));
	int rc = visit(arg, &past, err);
	record_release(&past.record);
	return rc;
}

int past_review_read(struct audit_source *source, past_review_visitor *visit, void *arg,
		     struct error *err)
{
	struct audit_query *query = &source->query;
	int64_t limit = query->values[AUDIT_LIMIT] ? query->numbers[AUDIT_LIMIT] : INT32_MAX;
	int more = 1;

	audit_query_put_number(query, AUDIT_LIMIT, limit);
	audit_query_put_number(query, AUDIT_RECORDS, true);
	while (more > 0) {
		json_t *page = audit_source_get(source, audit_list, err);
		const json_t *rows = json_object_get(page, "reviews");

		more = page ? audit_source_next_page(source, json_array_size(rows), err) : -1;
		for (size_t i = 0; more >= 0 && i < json_array_size(rows); i++)
			if (visit_row(json_array_get(rows, i), visit, arg, err) < 0)
				more = -1;
		json_decref(page);
	}
	free(query->values[AUDIT_CURSOR]);
	query->values[AUDIT_CURSOR] = NULL;
	audit_query_put_number(query, AUDIT_LIMIT, limit);
	return more;
}

int past_review_count(struct audit_source *source, size_t readings, struct progress *progress,
		      struct error *err)
{
	int64_t rows, limit = source->query.numbers[AUDIT_LIMIT];
	json_t *stats;

	if (!isatty(STDERR_FILENO))
		return 0;
	if (!(stats = audit_source_get(source, audit_stats, err)))
		return -1;
	rows = jsonx_get_int(json_object_get(stats, "total"), "reviews");
	progress->total = readings * (size_t)(limit && limit < rows ? limit : rows);
	json_decref(stats);
	return 0;
}

bool past_review_decided_by(const struct past_review *past, const char *deciders)
{
	return text_list_has(deciders, jsonx_get_text(past->row, "decider"));
}
