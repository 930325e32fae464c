/*
 * All that one tenant's reviews are judged under: rules, the model's instructions and the models.
 * It never changes. Each review holds a reference, so a reload is a new charter. Loop thread only.
 */
#pragma once

#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "policy/verdict.h"
#include "reviewer/engine/prompt.h"
#include "reviewer/loop.h"
#include "reviewer/model/answer.h"

struct charter {
	struct config *config;
	struct policy *policy;
	struct fallback *models; /* NULL when no model is set */
	char *instructions;
	int64_t history_bytes; /* the most of a thread that a prompt can show */
	char hash[sizeof(((struct verdict *)0)->policy)];
	json_t *summary; /* what the store keeps under the hash */
	unsigned references;
};

/* Takes config, even on failure. agent, which may be NULL, picks the default model. */
MUST_CHECK struct charter *charter_new(struct loop *loop, struct config *config, const char *agent,
				       struct error *err);
struct charter *charter_ref(struct charter *charter);
/* Drops one reference. */
void charter_free(struct charter *charter);

/* prompt_init(), and whether the prompt and an answer fit the model's context window. */
MUST_CHECK bool charter_prompt(const struct charter *charter, struct prompt *prompt,
			       const json_t *entries, const struct record *record, bool approved);
/* The question borrows from all three arguments. */
struct question charter_question(const struct charter *charter, const struct prompt *prompt,
				 const char *cache_key);
