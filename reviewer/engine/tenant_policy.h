/*
 * All that one tenant's reviews are judged under: rules, the model's instructions and the models.
 * It never changes. Each review holds a reference, so a reload is a new policy. Loop thread only.
 */
#pragma once

#include "policy/mask/known_secrets.h"
#include "policy/rules/policy.h"
#include "reviewer/engine/prompt.h"
#include "reviewer/model/fallback.h"

struct tenant_policy {
	struct config *config;
	struct policy *ruleset;
	struct known_secrets *secrets; /* the patterns alone */
	struct fallback *models;       /* NULL when no model is set */
	char *instructions;
	int64_t history_bytes; /* the most of a thread that a prompt can show */
	char hash[sizeof(((struct verdict *)0)->policy)];
	json_t *summary;      /* what the store keeps under the hash */
	json_t *tenant_rules; /* what tenant_rules_describe() gives; NULL until a run asks */
	unsigned references;
};

/* Takes config, even on failure. agent, which may be NULL, picks the default model. */
MUST_CHECK struct tenant_policy *tenant_policy_new(struct loop *loop, struct config *config,
						   const char *agent, struct error *err);
struct tenant_policy *tenant_policy_ref(struct tenant_policy *policy);
/* Drops one reference. */
void tenant_policy_free(struct tenant_policy *policy);

/*
 * Fills in all but cache_key, as prompt_write() does. Returns whether the question and an answer
 * fit the model's context window. The caller releases the prompt in any case.
 */
MUST_CHECK bool tenant_policy_question(const struct tenant_policy *policy,
				       struct question *question, const json_t *entries,
				       const struct record *record, bool approved);
