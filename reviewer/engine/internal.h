/* What the engine's own files share. Loop thread only. */
#pragma once

#include "reviewer/engine/engine.h"
#include "reviewer/engine/queue.h"

/* See expiry.c. */
struct expiry {
	struct loop_timer timer;
	struct store_job job;
	bool probing;
	struct stored_review *expired;
	size_t count;
};

struct engine {
	struct loop *loop;
	struct store_thread *writer;
	struct engine_options options;
	struct map queues; /* by tenant */
	LIST_HEAD(, model_wait) model_waits;
	size_t held_bytes;  /* by the reviews that may need a model */
	struct map leaders; /* a cache key's name -> the model wait that asks for it */
	LIST_HEAD(, verdict_wait) verdict_waits;
	struct map waits_by_review; /* tenant and id -> the first of its waits */
	size_t verdict_wait_count;
	struct expiry expiry;
	bool store_ok;
	bool shutting_down;
};

/* Calls the request's done(), unless request is NULL. */
void engine_reply(struct engine_request *request, enum engine_result result,
		  const struct verdict *verdict, const char *detail);
/* Whether the request may know that this review exists. */
bool engine_may_see(const struct engine_request *request, const struct stored_review *stored);

/* Answers the request of a review once its verdict is final, however long that takes. */
void verdict_wait_until_final(struct engine *engine, struct engine_request *request,
			      const char *id);
/* Tells the observer and those who wait of a verdict that this process has just recorded. */
void verdict_wait_announce(struct engine *engine, const struct stored_review *stored);
void verdict_wait_end_all(struct engine *engine);
void expiry_start(struct engine *engine);
