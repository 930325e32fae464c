/* The selected verdicts with their records, a page at a time, for judging them again. */
#pragma once

#include "reviewer/cli/audit/source.h"
#include "reviewer/cli/progress.h"

/* The record is masked, and has neither context nor run. */
struct past {
	const json_t *row;
	struct record record;
};

/* The page is borrowed for the call, which may use the source. */
typedef int past_visitor(void *arg, const struct past *page, size_t count, struct error *err);

/* Newest first, up to the query's limit if it has one. The query can then be read again. */
MUST_CHECK int past_read(struct audit_source *source, past_visitor *visit, void *arg,
			 struct error *err);
/* What audit show has of it, as a new value: also the context, and the thread's "entries". */
MUST_CHECK json_t *past_story(struct audit_source *source, const struct past *past,
			      struct error *err);
/* Sets the total to the rows that this many readings will give, if there is a bar to draw. */
MUST_CHECK int past_count(struct audit_source *source, size_t readings, struct progress *progress,
			  struct error *err);
void past_advance(struct progress *progress, size_t rows);

/* Whether the verdict's decider is among these names, between spaces. */
bool past_decided_by(const struct past *past, const char *deciders);
