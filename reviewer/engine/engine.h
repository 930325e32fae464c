/*
 * The review engine: records in, durable verdicts out. Loop thread only. Each request's done() is
 * called exactly once, and never from within the call that made the request.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"
#include "reviewer/engine/store_thread.h"
#include "reviewer/engine/tenant_policy.h"
#include "store/hash_key.h"

struct engine;

enum engine_result {
	ENGINE_UNAVAILABLE, /* the store failed; a review gets an incomplete verdict instead */
	ENGINE_NOT_FOUND,
	ENGINE_FORBIDDEN, /* an approver answered a review of their own */
	ENGINE_CONFLICT,  /* the id names another action, or the review cannot be answered */
	ENGINE_BUSY,      /* the queue for the model is full; nothing was recorded */
	ENGINE_OK,
};

/* The state in which a person saw the review that they answer. */
enum expectation {
	EXPECT_UNSTATED, /* pending, if it is or was ever put to a person; else denied */
	EXPECT_PENDING,
	EXPECT_DENIED,
};

/* The values of "expect" in the API. */
extern const char *const engine_expectation_names[3];

/* Embedded by the caller, and left in place, with its strings, until done() is called. */
struct engine_request {
	struct tenant_policy *policy;
	const char *tenant;
	const char *subject;
	const char *token; /* what the queue is fair between */
	bool sees_tenant;  /* may see other subjects' reviews */
	bool may_self_approve;
	size_t max_queued;    /* of this token's reviews, or 0 for no limit of its own */
	int64_t daily_tokens; /* the subject's budget per UTC day, or 0 */
	/* Both pointers are borrowed. verdict is NULL unless OK, and for entries; detail says why.
	 */
	void (*done)(void *arg, enum engine_result result, const struct verdict *verdict,
		     const char *detail);
	void *arg;

	void (*abandon)(void *work); /* the engine's own */
	void *work;
};

/* A verdict that was just made: final, or pending on a person. The record is masked. */
struct engine_event {
	const char *tenant;
	const char *subject;
	const struct record *record;
	const struct verdict *verdict;
	int64_t latency_us;
};

struct engine_options {
	const char *db;
	struct hash_key key; /* only engine_review() needs it */
	size_t max_active;   /* of one tenant's reviews at the model at once */
	size_t max_queued;   /* reviews behind those */
	void (*observe)(void *arg, const struct engine_event *event); /* or NULL */
	void *arg;
};

struct engine_load {
	size_t active, queued;
	size_t unfinished; /* all work that engine_free() must not cut short */
	bool store_ok;     /* it is tried again every second while it fails */
};

MUST_CHECK struct engine *engine_new(struct loop *loop, const struct engine_options *options,
				     struct error *err);
/* Only when nothing is unfinished. */
void engine_free(struct engine *engine);
struct engine_load engine_load(const struct engine *engine);
/* The writing store thread, for other jobs that change the store. */
struct store_thread *engine_writer(struct engine *engine);
/*
 * Ends all waiting, for shutting down: watchers get the verdict as it stands, and reviews at the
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
/* entries is checked and borrowed. New user words restart the thread's reviews. */
void engine_add_entries(struct engine *engine, struct engine_request *request, const char *thread,
			json_t *entries);
/*
 * A person's answer; the request's subject is the approver. A pending review is settled. Approving
 * a denial leaves its verdict as it is, and allows one retry; denying it takes that back. The
 * verdict is the review's own. A review that is not as expected is a conflict, and stays as it is.
 */
void engine_answer(struct engine *engine, struct engine_request *request, const char *id,
		   bool approve, enum expectation expected);
/* The caller hung up: frees its place and brings done() forward. */
void engine_abandon(struct engine_request *request);
