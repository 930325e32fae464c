/*
 * The review engine: records in, durable verdicts out. Loop thread only. Each request's done() is
 * called exactly once, and never from within the call that made the request.
 */
#pragma once

#include "reviewer/engine/queue.h"
#include "reviewer/engine/store_thread.h"
#include "reviewer/engine/stored_review.h"
#include "reviewer/engine/tenant_policy.h"

enum engine_result {
	ENGINE_UNAVAILABLE, /* the store failed; a review gets an incomplete verdict instead */
	ENGINE_NOT_FOUND,
	ENGINE_FORBIDDEN, /* an approver answered a review of their own */
	ENGINE_CONFLICT,  /* the id names another action, or the review cannot be answered */
	ENGINE_BUSY,      /* the queue for the model is full; nothing was recorded */
	ENGINE_OK,
};

/* As a wait_ms: however long it takes, and a failure is an incomplete verdict. */
enum { ENGINE_UNTIL_FINAL = INT32_MAX };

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
	/* During the done() of engine_get_verdict(), if the verdict is pending: its masked record.
	 */
	const struct record *pending;

	void (*abandon)(void *work); /* the engine's own */
	void *work;
};

/* The state in which the person saw the review. */
enum expectation {
	EXPECT_UNSTATED, /* pending, if it is or was ever put to a person; else denied */
	EXPECT_PENDING,
	EXPECT_DENIED,
};

/* The values of "expect" in the API. */
extern const char *const person_answer_expect_names[3];

/* It settles a review that waits, or allows one retry of a denial. */
struct person_answer {
	const struct engine_request *request; /* its subject is the approver */
	const char *id;
	bool approve;
	enum expectation expected;
	int64_t retry_ttl_ms;

	/* The outcome. The caller releases stored. */
	enum engine_result result;
	struct error refusal; /* unless the result is ENGINE_OK */
	struct stored_review stored;
	bool recorded; /* the review got its final verdict just now */
};

/*
 * Within a transaction; fails only if the store does. Approving a denial leaves its verdict as it
 * is, and denying it takes the retry back. A review that is not as expected is a conflict.
 */
MUST_CHECK int person_answer_apply(struct person_answer *answer, struct store *store,
				   struct error *err);

/* See verdict_wait.c. */
struct expiry {
	struct loop_timer timer;
	struct store_job job;
	bool probing;
	struct stored_review *expired;
	size_t count;
};

/* Embedded by the caller, who sets the first group and zeroes the rest. */
struct engine {
	struct loop *loop;
	struct hash_key key;
	size_t max_active; /* of one tenant's reviews at the model at once */
	size_t max_queued; /* reviews behind those */
	/* Told of each verdict that was just made: final, or pending on a person. */
	void (*observe)(void *arg, const struct stored_review *stored);
	void *arg;

	struct store_thread *writer; /* for every job that changes the store; NULL until started */
	bool store_ok;               /* it is tried again every second while it fails */
	struct map queues;           /* by tenant */
	LIST_HEAD(, review) at_model;
	size_t held_bytes;        /* by the reviews that may need a model */
	struct map leaders;       /* a cache key's name -> the review that asks for it */
	struct map verdict_waits; /* tenant and id -> the first of that review's waits */
	size_t verdict_wait_count;
	struct expiry expiry;
	bool shutting_down;
};

struct engine_load {
	size_t active, queued;
};

MUST_CHECK int engine_start(struct engine *engine, const char *db, struct error *err);
/* Whether a request, or any job of its store thread, is unfinished. */
bool engine_busy(const struct engine *engine);
/* Only when it is not busy. */
void engine_release(struct engine *engine);
struct engine_load engine_load(const struct engine *engine);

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
/* The caller hung up: frees its place and brings done() forward. */
void engine_abandon(struct engine_request *request);

/* The rest is for the engine's own files. This calls done(), unless request is NULL. */
void engine_reply(struct engine_request *request, enum engine_result result,
		  const struct verdict *verdict, const char *detail);
/* Whether the request may know that this review exists. */
bool engine_may_see(const struct engine_request *request, const struct stored_review *stored);
/* The thread has new user words, so its reviews start again. */
void review_restart_thread(struct engine *engine, const struct store_key *key);
/* Ends every wait for a model as a failure. */
void review_end_waits(struct engine *engine);
/* Tells the observer and those who wait of a verdict that this process has just recorded. */
void verdict_wait_announce(struct engine *engine, const struct stored_review *stored);
void verdict_wait_end_all(struct engine *engine);
void expiry_start(struct engine *engine);
