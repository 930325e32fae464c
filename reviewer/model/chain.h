/* The model and its fallbacks, and one question's way along them with retries. Loop thread only. */
#pragma once

#include "policy/config/config.h"
#include "reviewer/loop.h"
#include "reviewer/model/answer.h"

struct chain;
struct inquiry;

/* What a review's calls came to. It adds up over inquiries. The caller frees tries. */
struct tally {
	json_t *tries; /* NULL, or {"model", "provider", "ms", "error"} for each call */
	struct usage usage;
	int64_t unreported_tokens; /* an estimate, for answers that came with no usage */
	const char *model;         /* the last one heard from; it belongs to the chain */
};

/* Writes the attempts, usage and model into a verdict. */
void tally_credit(const struct tally *tally, struct verdict *verdict);

/* *result is NULL when no model is set. config must outlive the chain. */
MUST_CHECK int chain_new(struct chain **result, struct loop *loop, const struct config *config,
			 const char *agent, struct error *err);
void chain_free(struct chain *chain);

/*
 * Asks until a model answers or nothing is left to try before deadline_ms, and then calls done,
 * from the loop. It does not end by itself at the deadline. question, with what it points to,
 * and tally must last until inquiry_free(), which the caller calls in any case.
 */
MUST_CHECK struct inquiry *inquiry_new(struct chain *chain, const struct question *question,
				       int64_t deadline_ms, struct tally *tally,
				       void (*done)(void *arg, const struct answer *answer),
				       void *arg);
/* Calls that are under way end, and enter the tally. May be called within done. */
void inquiry_free(struct inquiry *inquiry);
