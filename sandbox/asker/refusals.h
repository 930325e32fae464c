/* What a run has been refused, kept for the summary. The caller locks. */
#pragma once

#include "policy/verdict.h"

enum { REFUSALS_MAX_KEPT = 1000 };

struct refusal {
	char *text;
	size_t times;
	char id[FIELD_NAME_MAX_BYTES + 1]; /* of the latest */
};

/* Zeroed is empty. */
struct refusals {
	struct refusal *kept[REFUSALS_MAX_KEPT]; /* the different ones, by their first time */
	size_t count;
	struct map by_text;
	size_t total;
	bool any_recorded;
	bool any_to_approve; /* no override lifts a rule */
};

/* what is a short phrase for the action. The verdict's reason and id may be "". */
void refusals_add(struct refusals *refusals, const char *what, const struct verdict *verdict);
/* Adds the lines that sum up the latest, if there is any, or with all the whole list. */
void refusals_sum_up(const struct refusals *refusals, bool all, struct strlist *lines);
