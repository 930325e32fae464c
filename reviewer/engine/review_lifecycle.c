/*
 * A review's life on the loop: to the store thread for the steps, if need be to the model and back
 * to the store thread, and only then to the caller.
 */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "policy/rules/judge.h"
#include "reviewer/engine/internal.h"
#include "reviewer/engine/model_wait.h"

/* Of the records that may wait for a model. Large ones stop early, to leave room for the rest. */
enum {
	HELD_MAX_BYTES = 256 << 20,
	HELD_LARGE_MAX_BYTES = 64 << 20,
	LARGE_MIN_BYTES = 64 << 10,
	VALUE_BYTES = 80,
};

struct review {
	struct engine *engine;
	struct engine_request *request; /* NULL once it has been answered */
	struct tenant_policy *policy;
	int64_t started_us;
	size_t held_bytes;
	struct steps steps; /* the store thread's, while the job is out */
	struct store_job job;
	struct model_wait wait;
};

static void run_steps(struct review *review)
{
	review->steps.stored.latency_us = clock_steady_us() - review->started_us;
	store_thread_submit(review->engine->writer, &review->job);
}

static void finish(struct review *review, enum engine_result result, const char *detail)
{
	model_wait_share(&review->wait, NULL);
	review->engine->held_bytes -= review->held_bytes;
	engine_reply(review->request, result, &review->steps.stored.verdict, detail);
	steps_release(&review->steps);
	tenant_policy_free(review->policy);
	free(review->wait.owner);
	free(review);
}

static void refuse_as_busy(struct review *review)
{
	finish(review, ENGINE_BUSY, "too many reviews are waiting for the model");
}

static void on_model_result(void *arg, struct model_result *result)
{
	struct review *review = arg;

	free(review->steps.result);
	review->steps.result = result;
	if (result && result->kind == MODEL_NO_ROOM)
		refuse_as_busy(review);
	/* A caller that chose the id may send it again, and should then get a review. */
	else if (result && result->kind == MODEL_CANCELLED && review->wait.abandoned &&
		 review->steps.id_is_callers)
		finish(review, ENGINE_UNAVAILABLE, result->answer.text);
	else
		run_steps(review);
}

static void on_abandon(void *arg)
{
	struct review *review = arg;

	if (!review->steps.async)
		model_wait_abandon(&review->wait);
}

static void wait_for_model(struct review *review)
{
	if (review->steps.async) {
		review->steps.has_pending_row = true;
		engine_reply(review->request, ENGINE_OK, &review->steps.stored.verdict, NULL);
		review->request = NULL;
	}
	model_wait_begin(&review->wait);
}

static void deliver(struct review *review)
{
	const struct verdict *verdict = &review->steps.stored.verdict;

	if (verdict->status == STATUS_PENDING && !review->steps.async && !review->wait.abandoned) {
		verdict_wait_until_final(review->engine, review->request, verdict->id);
		review->request = NULL;
	}
	finish(review, ENGINE_OK, NULL);
}

/* No allow leaves before it is durable: this runs only after the transaction has ended. */
static void on_steps_done(void *arg, const struct error *err)
{
	struct review *review = arg;
	struct steps *steps = &review->steps;
	struct verdict *verdict = &steps->stored.verdict;
	bool by_model = !err && steps->end == STEPS_RECORDED && verdict->decider == DECIDER_MODEL;

	model_wait_share(&review->wait, by_model && !steps->override ? verdict : NULL);
	if (err) {
		review->engine->store_ok = false;
		verdict_fail(verdict, "its verdict cannot be recorded: %s.", err->text);
		review->engine->options.observe(review->engine->options.arg, &steps->stored);
		finish(review, ENGINE_OK, NULL);
		return;
	}
	switch (steps->end) {
	case STEPS_CONFLICT:
		finish(review, ENGINE_CONFLICT, "that id already names another action");
		break;
	case STEPS_NO_ROOM:
		refuse_as_busy(review);
		break;
	case STEPS_ASK_MODEL:
		wait_for_model(review);
		break;
	case STEPS_RECORDED:
		verdict_wait_announce(review->engine, &steps->stored);
		deliver(review);
		break;
	case STEPS_REPEAT:
		deliver(review);
		break;
	}
}

static int run_job(void *arg, struct store *store, struct error *err)
{
	struct review *review = arg;

	return steps_run(&review->steps, store, err);
}

/* Everything that needs the unmasked record happens here, and then it is let go. */
static void read_record(struct steps *steps, const struct hash_key *key,
			const struct engine_request *request, struct record *record)
{
	const struct tenant_policy *policy = steps->policy;
	char *reason = steps->judgement.reason;
	struct buf masked = BUF_INIT;
	struct error err;

	steps->cache_key.stored = &steps->stored;
	steps->id_is_callers = record->id != NULL;
	policy_judge(policy->ruleset, record, &steps->judgement);
	if (mask_text(&masked, reason, strlen(reason)))
		text_copy(reason, sizeof(steps->judgement.reason), masked.data);
	if (steps->judgement.decision == DECISION_REVIEW)
		cache_key_init(&steps->cache_key, policy->ruleset, policy->hash, key, record);
	if (stored_review_init(&steps->stored, request->tenant, request->subject, key, record,
			       &err) < 0) {
		error_wrap(&err, "With its secrets masked, the record is too large");
		steps->judgement = (struct judgement){ .decider = DECIDER_RULE };
		text_copy(reason, sizeof(steps->judgement.reason), err.text);
	}
	buf_release(&masked);
	record_release(record);
}

static size_t bytes_in_memory(json_t *value)
{
	size_t bytes = VALUE_BYTES + json_string_length(value), index;
	const char *key;
	json_t *item;

	json_array_foreach (value, index, item)
		bytes += bytes_in_memory(item);
	json_object_foreach (value, key, item)
		bytes += strlen(key) + bytes_in_memory(item);
	return bytes;
}

/* A review that got a 202 cannot get a 429 later, so its room in the queue is checked first. */
static bool find_room(struct review *review)
{
	size_t bytes = sizeof(*review) + bytes_in_memory(review->steps.stored.record.json);
	struct engine *engine = review->engine;

	if (engine->held_bytes >= (bytes < LARGE_MIN_BYTES ? HELD_MAX_BYTES : HELD_LARGE_MAX_BYTES))
		return false;
	review->held_bytes = bytes;
	engine->held_bytes += bytes;
	return !review->steps.async || model_wait_has_room(&review->wait);
}

void engine_review(struct engine *engine, struct engine_request *request, struct record *record,
		   bool async)
{
	struct review *review = mem_alloc(sizeof(*review));
	const struct config_review *limits = &request->policy->config->review;

	review->engine = engine;
	review->request = request;
	review->policy = tenant_policy_ref(request->policy);
	review->started_us = clock_steady_us();
	review->job = (struct store_job){ .run = run_job, .done = on_steps_done, .arg = review };
	review->wait = (struct model_wait){
		.engine = engine,
		.steps = &review->steps,
		.owner = mem_strdup(request->token),
		.deadline_ms = review->started_us / 1000 + limits->timeout_ms,
		.done = on_model_result,
		.arg = review,
	};
	review->steps.policy = review->policy;
	review->steps.async = async;
	review->steps.deadline_wall_ms = clock_wall_ms() + limits->timeout_ms;
	read_record(&review->steps, &engine->options.key, request, record);
	review->steps.no_room =
		review->steps.judgement.decision == DECISION_REVIEW && !find_room(review);
	request->abandon = on_abandon;
	request->work = review;
	run_steps(review);
}
