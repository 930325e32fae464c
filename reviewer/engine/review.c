/*
 * A review's life on the loop: to the clerk for the steps, if need be to the model and back to the
 * clerk, and only then to the caller.
 */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "policy/rules/judge.h"
#include "reviewer/engine/consultation.h"
#include "reviewer/engine/watch.h"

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
	struct charter *charter;
	int64_t started_us;
	size_t held_bytes;
	struct steps steps; /* the clerk's, while the job is out */
	struct clerk_job job;
	struct consultation consultation;
};

static void run_steps(struct review *review)
{
	review->steps.docket.latency_us = clock_steady_us() - review->started_us;
	clerk_submit(review->engine->clerk, &review->job);
}

static void finish(struct review *review, enum engine_result result, const char *detail)
{
	consultation_share(&review->consultation, NULL);
	review->engine->unfinished--;
	review->engine->held_bytes -= review->held_bytes;
	state_reply(review->request, result, &review->steps.docket.verdict, detail);
	steps_release(&review->steps);
	charter_free(review->charter);
	free(review->consultation.owner);
	free(review);
}

static void turn_away(struct review *review)
{
	finish(review, ENGINE_BUSY, "too many reviews are waiting for the model");
}

static void on_consulted(void *arg, struct finding *finding)
{
	struct review *review = arg;

	free(review->steps.finding);
	review->steps.finding = finding;
	if (finding && finding->kind == FINDING_NO_ROOM)
		turn_away(review);
	/* A caller that chose the id may send it again, and should then get a review. */
	else if (finding && finding->kind == FINDING_CALLED_OFF && review->consultation.abandoned &&
		 review->steps.id_is_callers)
		finish(review, ENGINE_UNAVAILABLE, finding->answer.text);
	else
		run_steps(review);
}

static void on_abandon(void *arg)
{
	struct review *review = arg;

	if (!review->steps.async)
		consultation_abandon(&review->consultation);
}

static void consult(struct review *review)
{
	if (review->steps.async) {
		review->steps.has_pending_row = true;
		state_reply(review->request, ENGINE_OK, &review->steps.docket.verdict, NULL);
		review->request = NULL;
	}
	consultation_begin(&review->consultation);
}

static void deliver(struct review *review)
{
	const struct verdict *verdict = &review->steps.docket.verdict;

	if (verdict->status == STATUS_PENDING && !review->steps.async &&
	    !review->consultation.abandoned) {
		watch_until_final(review->engine, review->request, verdict->id);
		review->request = NULL;
	}
	finish(review, ENGINE_OK, NULL);
}

/* No allow leaves before it is durable: this runs only after the transaction has ended. */
static void on_steps_done(void *arg, const struct error *err)
{
	struct review *review = arg;
	struct steps *steps = &review->steps;
	struct verdict *verdict = &steps->docket.verdict;
	bool by_model = !err && steps->end == STEPS_RECORDED && verdict->decider == DECIDER_MODEL;

	consultation_share(&review->consultation, by_model && !steps->override ? verdict : NULL);
	if (err) {
		review->engine->store_ok = false;
		verdict_fail(verdict, "its verdict cannot be recorded: %s.", err->text);
		state_observe(review->engine, &steps->docket);
		finish(review, ENGINE_OK, NULL);
		return;
	}
	switch (steps->end) {
	case STEPS_CONFLICT:
		finish(review, ENGINE_CONFLICT, "that id already names another action");
		break;
	case STEPS_NO_ROOM:
		turn_away(review);
		break;
	case STEPS_ASK_MODEL:
		consult(review);
		break;
	case STEPS_RECORDED:
		watch_announce(review->engine, &steps->docket);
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
	const struct charter *charter = steps->charter;
	char *reason = steps->judgement.reason;
	struct buf masked = BUF_INIT;
	struct error err;

	steps->id_is_callers = record->id != NULL;
	policy_judge(charter->policy, record, &steps->judgement);
	if (mask_text(&masked, reason, strlen(reason)))
		text_copy(reason, sizeof(steps->judgement.reason), masked.data);
	if (steps->judgement.decision == DECISION_REVIEW)
		cache_key_init(&steps->cache_key, charter->policy, charter->hash, key, record);
	if (docket_init(&steps->docket, request->tenant, request->subject, key, record, &err) < 0) {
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

/* A pending row is a promise, so the room for an asynchronous review is found beforehand. */
static bool find_room(struct review *review)
{
	size_t bytes = sizeof(*review) + bytes_in_memory(review->steps.docket.record.json);
	struct engine *engine = review->engine;

	if (engine->held_bytes >= (bytes < LARGE_MIN_BYTES ? HELD_MAX_BYTES : HELD_LARGE_MAX_BYTES))
		return false;
	review->held_bytes = bytes;
	engine->held_bytes += bytes;
	return !review->steps.async || consultation_has_room(&review->consultation);
}

void engine_review(struct engine *engine, struct engine_request *request, struct record *record,
		   bool async)
{
	struct review *review = mem_alloc(sizeof(*review));
	const struct config_review *limits = &request->charter->config->review;

	review->engine = engine;
	review->request = request;
	review->charter = charter_ref(request->charter);
	review->started_us = clock_steady_us();
	review->job = (struct clerk_job){ .run = run_job, .done = on_steps_done, .arg = review };
	review->consultation = (struct consultation){
		.engine = engine,
		.steps = &review->steps,
		.owner = mem_strdup(request->token ? request->token : request->subject),
		.max_queued = request->max_queued,
		.deadline_ms = review->started_us / 1000 + limits->timeout_ms,
		.done = on_consulted,
		.arg = review,
	};
	review->steps.charter = review->charter;
	review->steps.async = async;
	review->steps.deadline_wall_ms = clock_wall_ms() + limits->timeout_ms;
	review->steps.budget = (struct budget){ limits->max_run_tokens, request->daily_tokens };
	read_record(&review->steps, &engine->options.key, request, record);
	review->steps.no_room =
		review->steps.judgement.decision == DECISION_REVIEW && !find_room(review);
	request->abandon = on_abandon;
	request->work = review;
	engine->unfinished++;
	run_steps(review);
}
