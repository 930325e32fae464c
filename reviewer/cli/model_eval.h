/*
 * The configured policy, for a command that asks its models directly: no server, rules, cache or
 * windows are involved, and nothing is recorded.
 */
#pragma once

#include "policy/base/screen.h"
#include "reviewer/engine/tenant_policy.h"

struct store;

struct eval_item {
	struct record record;
	json_t *about; /* the caller's notes; its "entries" are the thread before the context */
	struct verdict verdict; /* within the engine's thresholds, or incomplete */
	int64_t ms;
};

/* Starts zeroed but for agent, which may be NULL, and is released even after a failure. */
struct model_eval {
	const char *agent;
	struct loop *loop;
	struct tenant_policy *policy;
	struct eval_item *items;
	size_t count, capacity;
};

MUST_CHECK int model_eval_init(struct model_eval *eval, const struct config_source *source,
			       struct error *err);
void model_eval_release(struct model_eval *eval);
/* Call it before a model is asked. See self_confine(). */
MUST_CHECK int model_eval_confine(const struct model_eval *eval, struct store *store,
				  struct error *err);
/* Init and confine, with no store. Fails, saying how to set one, when there is no model. */
MUST_CHECK int model_eval_start(struct model_eval *eval, const struct config_source *source,
				struct error *err);
/* Adds an item. The record is already masked. Takes about, which may be NULL. */
MUST_CHECK int model_eval_add(struct model_eval *eval, json_t *record, json_t *about,
			      struct error *err);
/* Fills in each item's verdict, at most jobs of them at a time. There must be a model. */
void model_eval_run(const struct model_eval *eval, size_t jobs, struct progress *progress);
void model_eval_drop_items(struct model_eval *eval);
