/*
 * The review engine: records in, durable verdicts out. Loop thread only. Each request's done() is
 * called exactly once, and never from within the call that made the request.
 */
#pragma once

#include "reviewer/engine/store_thread.h"
#include "reviewer/engine/stored_review.h"
#include "reviewer/engine/tenant_policy.h"

struct engine;
struct person_answer;

enum engine_result {
	ENGINE_UNAVAILABLE, /* the store failed; a review gets an incomplete verdict instead */
	ENGINE_NOT_FOUND,
	ENGINE_FORBIDDEN, /* an approver answered a review of their own */
	ENGINE_CONFLICT,  /* the id names another action, or the review cannot be answered */
	ENGINE_BUSY,      /* the queue for the model is full; nothing was recorded */
	ENGINE_OK,
};

/* Embedded by the caller, and left in place, with its strings, until done() is called. */
struct engine_request {
	struct tenant_policy *policy;
	const char *tenant;
	const char *subject;
	const char *token; /* what the queue is fair between */
	bool sees_tenant;  /* may see other subjects' reviews */
	bool may_self_approve;
	/* verdict is borrowed, and NULL for entries or a failure; detail then says why. */
	void (*done)(void *arg, enum engine_result result, const struct verdict *verdict,
		     const char *detail);
	void *arg;

	void (*abandon)(void *work); /* the engine's own */
	void *work;
};

struct engine_options {
	const char *db;
	struct hash_key key;
	size_t max_active; /* of one tenant's reviews at the model at once */
	size_t max_queued; /* reviews behind those */
	/* Told of each verdict that was just made: final, or pending on a person. */
	void (*observe)(void *arg, const struct stored_review *stored);
	void *arg;
};

struct engine_load {
	size_t active, queued;
	bool store_ok; /* it is tried again every second while it fails */
};

MUST_CHECK struct engine *engine_new(struct loop *loop, const struct engine_options *options,
				     struct error *err);
/* Whether a request, or any job of its store thread, is unfinished. */
bool engine_busy(const struct engine *engine);
/* Only when it is not busy. */
void engine_free(struct engine *engine);
struct engine_load engine_load(const struct engine *engine);
/* The writing store thread, for other jobs that change the store. */
struct store_thread *engine_writer(struct engine *engine);
/*
 * Ends all waiting, for shutting down: long-polls get the verdict as it stands, and reviews at the
 * model become incomplete. A review that waits for a person stays pending in the store.
 */
void engine_shut_down(struct engine *engine);

/*
 * Takes the record. With async, a review that needs the model or a person is answered as pending
 * as soon as its row is durable, and goes on by itself.
 */
void engine_review(struct engine *engine, struct engine_request *request, struct record *record,
		   bool async);
/*
 * The verdict with this id, once it is final, it starts to wait for a person, or wait_ms has
 * passed. A pending verdict's decider is "human" when it waits for a person.
 */
void engine_get_verdict(struct engine *engine, struct engine_request *request, const char *id,
			int64_t wait_ms);
/* entries is checked; it and thread are borrowed.  New user words restart the thread's reviews. */
void engine_add_entries(struct engine *engine, struct engine_request *request, const char *thread,
			json_t *entries);
/* Copies the answer and applies it. The verdict is the review's own. */
void engine_answer(struct engine *engine, struct engine_request *request,
		   const struct person_answer *answer);
/* The caller hung up: frees its place and brings done() forward. A callback. */
void engine_abandon(void *request);
