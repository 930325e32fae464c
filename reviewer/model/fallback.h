/* Asks the model, with retries, and then each of its fallbacks. Loop thread only. */
#pragma once

#include "policy/config/config.h"
#include "reviewer/loop.h"
#include "reviewer/model/answer.h"

struct fallback;
struct fallback_query;

/* A review's calls to models. It adds up over queries. The caller frees tries. */
struct call_log {
	json_t *tries; /* NULL, or {"model", "provider", "ms", "error"} for each call */
	struct usage usage;
	int64_t unreported_tokens; /* an estimate, for answers that came with no usage */
	const char *model;         /* the last one heard from; owned by struct fallback */
};

/* Writes the attempts, usage and model into a verdict. */
void call_log_add_to_verdict(const struct call_log *call_log, struct verdict *verdict);

/* *result is NULL when no model is set. config must outlive the fallback. */
MUST_CHECK int fallback_new(struct fallback **result, struct loop *loop,
			    const struct config *config, const char *agent, struct error *err);
void fallback_free(struct fallback *fallback);

/*
 * Asks until a model answers or nothing is left to try before deadline_ms, and then calls done,
 * from the loop. It does not end by itself at the deadline. question, with what it points to,
 * and call_log must last until fallback_query_free(), which the caller calls in any case.
 */
MUST_CHECK struct fallback_query *fallback_query_new(struct fallback *fallback,
						     const struct question *question,
						     int64_t deadline_ms, struct call_log *call_log,
						     answer_done *done, void *arg);
/* Calls that are under way end, and enter the log. May be called within done. */
void fallback_query_free(struct fallback_query *query);
