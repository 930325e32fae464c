/* The tokens that a run and a subject's day have spent on the model. A limit of 0 is none. */
#pragma once

#include "reviewer/engine/stored_review.h"

struct budget {
	int64_t per_run;
	int64_t per_day;
};

/* *spent is NULL, or says which limit has been reached. Store thread. */
MUST_CHECK int budget_check(struct store *store, const struct budget *budget,
			    const struct stored_review *stored, const char **spent,
			    struct error *err);
/* Adds the stored review's usage. */
MUST_CHECK int budget_charge(struct store *store, const struct budget *budget,
			     const struct stored_review *stored, struct error *err);
