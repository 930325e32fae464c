#include "reviewer/cli/audit/past_review.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <unistd.h>

static int past_review_init(struct past_review *past, const json_t *row, struct error *err)
{
	json_t *record = json_object_get(row, "record");

	past->row = row;
	json_object_set(record, "action", json_object_get(row, "action"));
	if (record_init(&past->record, record, err) < 0)
		return error_wrap(err, "the stored record of review %s", doc_get_text(row, "id"));
	return 0;
}

static int visit_rows(const json_t *rows, past_review_visitor *visit, void *arg, struct error *err)
{
	struct past_review *page = mem_alloc((json_array_size(rows) + 1) * sizeof(*page));
	size_t count = 0;
	int rc = 0;

	while (count < json_array_size(rows) &&
	       (rc = past_review_init(&page[count], json_array_get(rows, count), err)) == 0)
		count++;
	if (rc == 0)
		rc = visit(arg, page, count, err);
	while (count > 0)
		record_release(&page[--count].record);
	free(page);
	return rc;
}

int past_review_read(struct audit_source *source, past_review_visitor *visit, void *arg,
		     struct error *err)
{
	int64_t limit;
	int more = 1;

	if (audit_source_limit(source, INT32_MAX, err) < 0 ||
	    audit_source_set(source, AUDIT_RECORDS, "true", err) < 0)
		return -1;
	for (limit = source->query.numbers[AUDIT_LIMIT]; more > 0;) {
		json_t *page = audit_source_get(source, &audit_list_route, err);
		const json_t *rows = json_object_get(page, "reviews");

		if (!page ||
		    (more = audit_source_next_page(source, json_array_size(rows), err)) < 0 ||
		    visit_rows(rows, visit, arg, err) < 0)
			more = -1;
		json_decref(page);
	}
	audit_query_unset(&source->query, AUDIT_CURSOR);
	return more < 0 ? -1 : audit_source_set_number(source, AUDIT_LIMIT, limit, err);
}

json_t *past_review_story(struct audit_source *source, const struct past_review *past,
			  struct error *err)
{
	struct audit_query outer = source->query;
	json_t *story = NULL;

	source->query = (struct audit_query){ .tenant = doc_get_text(past->row, "tenant") };
	if (audit_source_set(source, AUDIT_ID, doc_get_text(past->row, "id"), err) == 0)
		story = audit_source_get(source, &audit_story_route, err);
	audit_query_release(&source->query);
	source->query = outer;
	return story;
}

int past_review_count(struct audit_source *source, size_t readings, struct progress *progress,
		      struct error *err)
{
	int64_t rows, limit = source->query.numbers[AUDIT_LIMIT];
	json_t *stats;

	if (!isatty(STDERR_FILENO))
		return 0;
	if (!(stats = audit_source_get(source, &audit_stats_route, err)))
		return -1;
	rows = doc_get_int(json_object_get(stats, "total"), "reviews");
	progress->total = readings * (size_t)(limit && limit < rows ? limit : rows);
	json_decref(stats);
	return 0;
}

void past_review_advance(struct progress *progress, size_t rows)
{
	if (rows == 0)
		return;
	progress->done += rows - 1;
	progress_advance(progress);
}

bool past_review_decided_by(const struct past_review *past, const char *deciders)
{
	const char *decider = doc_get_text(past->row, "decider");

	return decider && text_list_has(deciders, decider);
}
