/* Asks the model about records for their own sake: no rules, cache, windows or record. */
#pragma once

#include "reviewer/engine/tenant_policy.h"

struct model_eval {
	const struct record *record; /* already masked */
	const json_t *entries;       /* the thread before its context, or NULL */
	struct verdict verdict;      /* within the engine's thresholds, or incomplete */
	int64_t ms;
};

/*
 * Runs the loop until every trial has its verdict, at most jobs of them at a time. progress, which
 * may be NULL, is called after each.
 */
void model_eval_run_all(struct loop *loop, const struct tenant_policy *policy,
			struct model_eval *evals, size_t count, size_t jobs,
			void (*progress)(void *arg), void *arg);
