/* The tokens that a run and a subject's day have spent on the model. A limit of 0 is none. */
#pragma once

#include "policy/config/config.h"
#include "reviewer/engine/stored_review.h"

/* *spent is NULL, or says which limit has been reached. Store thread. */
MUST_CHECK int budget_check(struct store *store, const struct config *config,
			    const struct stored_review *stored, const char **spent,
			    struct error *err);
/* Adds the review's usage. */
MUST_CHECK int budget_charge(struct store *store, const struct config *config,
			     const struct stored_review *stored, struct error *err);
