/*
 * A review's wait for the model: in the queue, in a call, or behind an identical review. It holds
 * no thread, and never outlasts the deadline. Loop thread only.
 */
#pragma once

#include "reviewer/engine/internal.h"
#include "reviewer/engine/steps.h"

/* Embedded by the caller, who sets the members down to arg and zeroes the rest. */
struct model_wait {
	struct engine *engine;
	struct steps *steps; /* left alone by the caller from begin until done */
	char *owner;         /* whose turn in the queue it is */
	int64_t deadline_ms;
	/* Once for each begin. Takes the result; NULL asks for the steps to be run afresh. */
	void (*done)(void *arg, struct model_result *result);
	void *arg;

	bool under_way, abandoned;
	LIST_ENTRY(model_wait) link;
	struct loop_timer deadline;
	struct queue_ticket ticket;
	struct prompt prompt;
	struct kv_key thread_name, cache_name;
	struct question question;
	struct fallback_query *query;
	bool leads, follows;
	LIST_HEAD(, model_wait) followers;
	LIST_ENTRY(model_wait) follower_link;
};

bool model_wait_has_room(const struct model_wait *wait);
/* After steps that ended in STEPS_ASK_MODEL. May call done before it returns. */
void model_wait_begin(struct model_wait *wait);
/* Nobody waits for the answer any more: ends it soon, now or whenever it begins. */
void model_wait_abandon(struct model_wait *wait);
/* Ends the identical reviews that wait for this one. Without a verdict each goes its own way. */
void model_wait_share(struct model_wait *wait, const struct verdict *verdict);

/* The thread has new user words, so its reviews start again. */
void model_wait_restart_thread(struct engine *engine, const struct store_key *key);
/* Ends them all as failures. */
void model_wait_end_all(struct engine *engine);
