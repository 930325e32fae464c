/* The selected verdicts with their records, a page at a time, for judging them again. */
#pragma once

#include "reviewer/cli/audit/source.h"
#include "reviewer/cli/screen.h"

/* The record is masked, and has neither context nor run. */
struct past_review {
	const json_t *row;
	struct record record;
};

/* The page is borrowed for the call, which may use the source. */
typedef int past_review_visitor(void *arg, const struct past_review *page, size_t count,
				struct error *err);

/* Newest first, up to the query's limit if it has one. The query can then be read again. */
MUST_CHECK int past_review_read(struct audit_source *source, past_review_visitor *visit, void *arg,
				struct error *err);
/* All that audit show prints of it, as a new value: also the context, and the thread's "entries".
 */
MUST_CHECK json_t *past_review_story(struct audit_source *source, const struct past_review *past,
				     struct error *err);
/* Sets the total to the rows that this many readings will give, if there is a bar to draw. */
MUST_CHECK int past_review_count(struct audit_source *source, size_t readings,
				 struct progress *progress, struct error *err);
void past_review_advance(struct progress *progress, size_t rows);

/* Whether the verdict's decider is among these names, between spaces. */
bool past_review_decided_by(const struct past_review *past, const char *deciders);
