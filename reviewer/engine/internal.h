/* What the engine's own files share. Loop thread only. */
#pragma once

#include "reviewer/engine/engine.h"
#include "reviewer/engine/queue.h"
#include "reviewer/engine/stored_review.h"

struct engine {
	struct loop *loop;
	struct store_thread *writer;
	struct engine_options options;
	struct map queues; /* by tenant */
	LIST_HEAD(, model_wait) model_waits;
	size_t held_bytes;  /* by the reviews that may need a model */
	struct map leaders; /* a cache slot's name -> the model wait that asks for it */
	LIST_HEAD(, verdict_wait) verdict_waits;
	struct map waits_by_review; /* tenant and id -> the first of their watches */
	size_t verdict_wait_count;
	struct expiry *expiry;
	size_t unfinished;
	bool store_ok;
	bool shutting_down;
};

/* Each tenant has its own, so that one whose model hangs holds up no other. */
struct queue *engine_queue(struct engine *engine, const char *tenant);
void engine_reply(struct engine_request *request, enum engine_result result,
		  const struct verdict *verdict, const char *detail);
/* Tells the observer of a verdict that is final or waits for a person. */
void engine_observe(struct engine *engine, const struct stored_review *stored);
/* Whether the request may know that this review exists. */
bool engine_may_see(const struct engine_request *request, const struct stored_review *stored);
