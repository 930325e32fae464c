/* What the engine's own files share. Loop thread only. */
#pragma once

#include "reviewer/engine/docket.h"
#include "reviewer/engine/engine.h"
#include "reviewer/engine/queue.h"

struct engine {
	struct loop *loop;
	struct clerk *clerk;
	struct engine_options options;
	struct map queues; /* by tenant */
	LIST_HEAD(, consultation) consultations;
	size_t held_bytes;  /* by the reviews that may need a model */
	struct map leaders; /* a cache slot's name -> the consultation that asks for it */
	LIST_HEAD(, watch) watches;
	struct map watched; /* tenant and id -> the first of their watches */
	size_t watch_count;
	struct sweep *sweep;
	size_t unfinished;
	bool store_ok;
	bool hurried;
};

/* Each tenant has its own, so that one whose model hangs holds up no other. */
struct queue *state_queue(struct engine *engine, const char *tenant);
void state_reply(struct engine_request *request, enum engine_result result,
		 const struct verdict *verdict, const char *detail);
/* Tells the observer of a verdict that is final or waits for a person. */
void state_observe(struct engine *engine, const struct docket *docket);
/* Whether the request may know that this review exists. */
bool state_may_see(const struct engine_request *request, const struct docket *docket);
