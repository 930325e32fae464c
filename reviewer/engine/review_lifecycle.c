/*
 * A review's life on the loop: to the store thread for the steps, if need be to the model and back
 * to the store thread, and only then to the caller. A wait for the model holds no thread, and never
 * outlasts the deadline.
 */
#include "policy/mask.h"
#include "policy/rules/judge.h"
#include "reviewer/engine/engine.h"
#include "reviewer/engine/steps.h"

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

	/* Its wait for the model: in the queue, in a call, or behind an identical review. */
	char *owner; /* whose turn in the queue it is */
	int64_t deadline_ms;
	bool waits, abandoned;
	LIST_ENTRY(review) link;
	struct loop_timer deadline;
	struct queue_ticket ticket;
	struct kv_key cache_name;
	struct question question;
	struct fallback_query *query;
	bool leads, follows;
	LIST_HEAD(, review) followers;
	LIST_ENTRY(review) follower_link;
};

static const char too_many[] = "too many reviews are waiting for the model";

/* Takes the result; NULL asks for the steps to be run afresh. */
static void on_model_result(struct review *review, struct model_result *result);

/* Each tenant has its own, so that one whose model hangs holds up no other. */
static struct queue *queue_of(const struct review *review)
{
	const char *tenant = review->steps.stored.key.tenant;
	struct engine *engine = review->engine;
	struct queue *queue = map_get_or_add(&engine->queues, tenant, sizeof(*queue));

	if (!queue->max_active)
		queue_init(queue, engine->max_active, engine->max_queued);
	return queue;
}

/* A result holds for the thread and the approval that the model was shown. */
static struct model_result *new_result(const struct review *review, enum model_result_kind kind)
{
	const struct steps *steps = &review->steps;
	struct model_result *result = mem_alloc(sizeof(*result));

	result->kind = kind;
	result->thread_seq = steps->stored.thread_seq;
	result->words_seq = steps->cache_key.words_seq;
	result->approved = steps->override != NULL;
	return result;
}

static void end_wait(struct review *review, struct model_result *result)
{
	review->waits = false;
	LIST_REMOVE(review, link);
	if (review->follows)
		LIST_REMOVE(review, follower_link);
	review->follows = false;
	loop_stop_timer(review->engine->loop, &review->deadline);
	fallback_query_free(review->query);
	review->query = NULL;
	buf_release(&review->question.prompt);
	queue_leave(queue_of(review), &review->ticket);
	on_model_result(review, result);
}

PRINTF_LIKE(3, 4)
static void give_up(struct review *review, enum model_result_kind kind, const char *format, ...)
{
	struct model_result *result = new_result(review, kind);
	va_list args;

	va_start(args, format);
	vsnprintf(result->answer.text, sizeof(result->answer.text), format, args);
	va_end(args);
	end_wait(review, result);
}

static void on_answer(void *arg, const struct answer *answer)
{
	struct review *review = arg;

	if (answer->state != ANSWER_GIVEN) {
		give_up(review, MODEL_FAILURE, "%s: %s", review->steps.stored.call_log.model,
			answer->text);
		return;
	}
	struct model_result *result = new_result(review, MODEL_ANSWER);
	result->answer = *answer;
	end_wait(review, result);
}

static void on_deadline(void *arg)
{
	struct review *review = arg;

	if (review->abandoned)
		give_up(review, MODEL_CANCELLED, "the caller hung up");
	else if (review->engine->shutting_down)
		give_up(review, MODEL_CANCELLED, "the reviewer is shutting down");
	else
		give_up(review, MODEL_FAILURE, "no model answered within %lld ms",
			(long long)review->policy->config->review.timeout_ms);
}

static int64_t time_left_ms(const struct review *review)
{
	if (review->abandoned || review->engine->shutting_down)
		return 0;
	return review->deadline_ms - clock_steady_ms();
}

static bool write_prompt(struct review *review)
{
	struct steps *steps = &review->steps;
	bool fits = tenant_policy_question(steps->policy, &review->question, steps->entries,
					   &steps->stored.record, steps->override != NULL);

	json_decref(steps->entries);
	steps->entries = NULL;
	return fits;
}

static void ask_model(void *arg)
{
	struct review *review = arg;
	struct stored_review *stored = &review->steps.stored;
	const struct store_key *key = &stored->key;

	/* Its deadline is about to fire; a call now would only delay the others that are due. */
	if (time_left_ms(review) <= 0)
		return;
	if (!review->question.prompt.len)
		write_prompt(review);
	text_copy(review->question.cache_key, sizeof(review->question.cache_key),
		  KV_KEY("thread", key->tenant, key->subject, key->thread).text);
	review->query =
		fallback_query_new(review->policy->models, &review->question, review->deadline_ms,
				   &stored->call_log, on_answer, review);
}

/* Identical reviews share one call. Returns whether this one now waits for another's. */
static bool follow(struct review *review)
{
	struct map *leaders = &review->engine->leaders;
	const struct steps *steps = &review->steps;

	if (!steps->cache_key.reuses_allows || steps->override)
		return false;
	review->cache_name = cache_key_name(&steps->cache_key);
	struct review *leader = map_get(leaders, review->cache_name.text);
	if (leader)
		LIST_INSERT_HEAD(&leader->followers, review, follower_link);
	else
		map_put(leaders, review->cache_name.text, review);
	review->leads = !leader;
	review->follows = leader;
	return leader;
}

/* Ends the identical reviews that wait for this one. Without a verdict each goes its own way. */
static void share_verdict(struct review *review, const struct verdict *verdict)
{
	if (review->leads)
		map_remove(&review->engine->leaders, review->cache_name.text);
	review->leads = false;
	for (struct review *follower; (follower = LIST_FIRST(&review->followers));) {
		struct model_result *result = verdict ? new_result(follower, MODEL_SHARED) : NULL;

		if (result)
			result->shared = *verdict;
		end_wait(follower, result);
	}
}

static bool has_room(const struct review *review)
{
	return queue_has_room(queue_of(review), review->owner,
			      (size_t)review->policy->config->server.max_queue_per_token);
}

static void join_queue(struct review *review)
{
	const struct steps *steps = &review->steps;
	bool admitted = steps->has_pending_row || steps->stored.call_log.tries;
	bool from_record_alone = !steps->entries;

	if (!write_prompt(review)) {
		give_up(review, MODEL_FAILURE,
			"the action, about %lld tokens, does not fit context_window",
			(long long)review->question.tokens);
	} else if (!admitted && !has_room(review)) {
		end_wait(review, new_result(review, MODEL_NO_ROOM));
	} else {
		queue_join(queue_of(review), &review->ticket, review->owner);
		/* Saves memory while it is queued; ask_model() builds the prompt again. */
		if (from_record_alone && !review->ticket.active)
			buf_release(&review->question.prompt);
	}
}

/* It may have ended the wait, and even the review, by the time that it returns. */
static void wait_for_model(struct review *review)
{
	struct engine *engine = review->engine;
	int64_t left_ms = time_left_ms(review);

	if (review->steps.async) {
		review->steps.has_pending_row = true;
		engine_reply(review->request, ENGINE_OK, &review->steps.stored.verdict, NULL);
		review->request = NULL;
	}
	review->waits = true;
	review->deadline = (struct loop_timer){ .fire = on_deadline, .arg = review };
	review->ticket = (struct queue_ticket){ .start = ask_model, .arg = review };
	LIST_INSERT_HEAD(&engine->at_model, review, link);
	loop_start_timer(engine->loop, &review->deadline, left_ms);
	if (left_ms > 0 && !follow(review))
		join_queue(review);
}

void review_restart_thread(struct engine *engine, const struct store_key *key)
{
	for (struct review *each = LIST_FIRST(&engine->at_model), *next; each; each = next) {
		const struct store_key *own = &each->steps.stored.key;

		next = LIST_NEXT(each, link);
		if (text_is(own->thread, key->thread) && text_is(own->subject, key->subject) &&
		    text_is(own->tenant, key->tenant))
			end_wait(each, NULL);
	}
}

void review_end_waits(struct engine *engine)
{
	struct review *each;

	LIST_FOREACH (each, &engine->at_model, link)
		loop_start_timer(engine->loop, &each->deadline, 0);
}

static void run_steps(struct review *review)
{
	review->steps.stored.latency_us = clock_steady_us() - review->started_us;
	store_thread_submit(review->engine->writer, &review->job);
}

static void finish(struct review *review, enum engine_result result, const char *detail)
{
	share_verdict(review, NULL);
	review->engine->held_bytes -= review->held_bytes;
	engine_reply(review->request, result, &review->steps.stored.verdict, detail);
	steps_release(&review->steps);
	tenant_policy_free(review->policy);
	free(review->owner);
	free(review);
}

static void on_model_result(struct review *review, struct model_result *result)
{
	free(review->steps.result);
	review->steps.result = result;
	if (result && result->kind == MODEL_NO_ROOM)
		finish(review, ENGINE_BUSY, too_many);
	/* A caller that chose the id may send it again, and should then get a review. */
	else if (result && result->kind == MODEL_CANCELLED && review->abandoned &&
		 review->steps.id_is_callers)
		finish(review, ENGINE_UNAVAILABLE, result->answer.text);
	else
		run_steps(review);
}

static void on_abandon(void *arg)
{
	struct review *review = arg;

	review->abandoned = !review->steps.async;
	if (review->abandoned && review->waits)
		loop_start_timer(review->engine->loop, &review->deadline, 0);
}

static void deliver(struct review *review)
{
	const struct verdict *verdict = &review->steps.stored.verdict;

	if (verdict->status == STATUS_PENDING && !review->steps.async && !review->abandoned) {
		engine_get_verdict(review->engine, review->request, verdict->id,
				   ENGINE_UNTIL_FINAL);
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

	share_verdict(review, by_model && !steps->override ? verdict : NULL);
	if (err) {
		review->engine->store_ok = false;
		verdict_fail(verdict, "its verdict cannot be recorded: %s.", err->text);
		review->engine->observe(review->engine->arg, &steps->stored);
		finish(review, ENGINE_OK, NULL);
		return;
	}
	switch (steps->end) {
	case STEPS_CONFLICT:
		finish(review, ENGINE_CONFLICT, "that id already names another action");
		break;
	case STEPS_NO_ROOM:
		finish(review, ENGINE_BUSY, too_many);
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

/*
 * Tells the reviewer which of the organisation's rules asked for the review, and why. It is stored
 * with the record, so that the audit can repeat the prompt. The sender's own is never kept.
 */
static void note_rule(struct record *record, const struct judgement *judgement)
{
	const bool held = judgement->decision == DECISION_REVIEW && judgement->rule[0] &&
			  !text_starts(judgement->rule, POLICY_BUILTIN_FILE ":");

	if (!held && !json_object_get(record->evidence, "rule"))
		return;
	json_t *evidence = record->evidence ? json_copy(record->evidence) : json_object();
	json_object_del(evidence, "rule");
	if (held)
		json_object_set_new(evidence, "rule",
				    json_pack("{ssso}", "decision",
					      judgement->may_be_forbidden ? "forbidden" : "prompt",
					      "reason", jsonx_text(judgement->reason)));
	record_set_evidence(record, evidence);
}

/* Before the rules, so that their reason is masked too. */
static void mask_by_patterns(const struct tenant_policy *policy, struct record *record)
{
	struct record original = *record;
	json_t *json = json_copy(record->json);

	known_secrets_mask_record(policy->secrets, json);
	record_init_like(record, &original, json);
	record_release(&original);
	json_decref(json);
}

/* Everything that needs the unmasked record happens here, and then it is let go. */
static void read_record(struct steps *steps, const struct hash_key *key,
			const struct engine_request *request, struct record *record)
{
	const struct tenant_policy *policy = steps->policy;
	char *reason = steps->judgement.reason;
	struct error err;

	steps->cache_key.stored = &steps->stored;
	steps->id_is_callers = record->id != NULL;
	if (policy->config->mask_patterns.count)
		mask_by_patterns(policy, record);
	policy_judge(policy->ruleset, record, &steps->judgement);
	mask_copy(reason, sizeof(steps->judgement.reason), reason);
	note_rule(record, &steps->judgement);
	if (steps->judgement.decision == DECISION_REVIEW)
		cache_key_init(&steps->cache_key, policy->ruleset, policy->hash, key, record);
	if (stored_review_init(&steps->stored, request->tenant, request->subject, key, record,
			       &err) < 0) {
		error_wrap(&err, "With its secrets masked, the record is too large");
		steps->judgement = (struct judgement){ .decider = DECIDER_RULE };
		text_copy(reason, sizeof(steps->judgement.reason), err.text);
	}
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
	return !review->steps.async || has_room(review);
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
	review->owner = mem_strdup(request->token);
	review->deadline_ms = review->started_us / 1000 + limits->timeout_ms;
	review->steps.policy = review->policy;
	review->steps.async = async;
	review->steps.deadline_wall_ms = clock_wall_ms() + limits->timeout_ms;
	read_record(&review->steps, &engine->key, request, record);
	review->steps.no_room =
		review->steps.judgement.decision == DECISION_REVIEW && !find_room(review);
	request->abandon = on_abandon;
	request->work = review;
	run_steps(review);
}
