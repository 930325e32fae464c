#include "reviewer/engine/review.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "reviewer/engine/prompt.h"
#include "reviewer/engine/steps.h"
#include "reviewer/engine/watch.h"

#include <stdarg.h>

struct review {
	struct engine *engine;
	struct engine_request *request; /* NULL once it has been answered */
	struct charter *charter;
	char *queue_owner;
	size_t max_queued;
	int64_t started_us, deadline_ms;
	bool abandoned;
	struct steps steps; /* the clerk's, while the job is out */
	struct clerk_job job;

	/* While it waits for the model: in the queue, in a call, or behind an identical review. */
	bool consulting;
	LIST_ENTRY(review) link;
	struct loop_timer deadline;
	struct queue_ticket ticket;
	struct prompt prompt;
	struct note_name thread_name, slot_name;
	struct question question;
	struct inquiry *inquiry;
	bool leads, follows;
	LIST_HEAD(, review) followers;
	LIST_ENTRY(review) follower_link;
};

static void leave_model(struct review *review)
{
	if (!review->consulting)
		return;
	review->consulting = false;
	LIST_REMOVE(review, link);
	if (review->follows)
		LIST_REMOVE(review, follower_link);
	review->follows = false;
	loop_stop_timer(review->engine->loop, &review->deadline);
	inquiry_free(review->inquiry);
	review->inquiry = NULL;
	prompt_release(&review->prompt);
	queue_leave(&review->engine->queue, &review->ticket);
}

/* Takes the finding, which may be NULL. */
static void run_steps(struct review *review, struct finding *finding)
{
	struct steps *steps = &review->steps;

	leave_model(review);
	free(steps->finding);
	steps->finding = finding;
	if (finding) {
		finding->thread_seq = steps->docket.thread_seq;
		finding->words_seq = steps->words_seq;
		finding->approved = steps->override != NULL;
	}
	steps->charter_stored = review->charter->stored;
	steps->docket.latency_us = clock_steady_us() - review->started_us;
	clerk_submit(review->engine->clerk, &review->job);
}

PRINTF_LIKE(3, 4) static void give_up(struct review *review, bool final, const char *format, ...)
{
	struct finding *finding = mem_alloc(sizeof(*finding));
	va_list args;

	va_start(args, format);
	vsnprintf(finding->answer.text, sizeof(finding->answer.text), format, args);
	va_end(args);
	finding->final = final;
	run_steps(review, finding);
}

static void on_answer(void *arg, const struct answer *answer)
{
	struct review *review = arg;
	struct finding *finding;

	if (answer->state != ANSWER_GIVEN) {
		give_up(review, false, "%s: %s", review->steps.docket.tally.model, answer->text);
		return;
	}
	finding = mem_alloc(sizeof(*finding));
	finding->kind = FINDING_ANSWER;
	finding->answer = *answer;
	run_steps(review, finding);
}

static void on_deadline(void *arg)
{
	struct review *review = arg;

	give_up(review, false, "no model answered within %lld ms",
		(long long)review->charter->config->review.timeout_ms);
}

static void ask_model(void *arg)
{
	struct review *review = arg;
	const struct docket *docket = &review->steps.docket;

	/* Its deadline is about to fire; a call now would only delay the others that are due. */
	if (review->deadline_ms <= clock_steady_ms() || review->engine->hurried)
		return;
	review->thread_name =
		note_name("thread", (const char *[]){ docket->key.tenant, docket->key.subject,
						      docket->key.thread, NULL });
	review->thread_name.text[48] = '\0'; /* providers take 64 characters at most */
	review->question =
		charter_question(review->charter, &review->prompt, review->thread_name.text);
	review->inquiry =
		inquiry_new(review->charter->models, &review->question, review->deadline_ms,
			    &review->steps.docket.tally, on_answer, review);
}

/* Identical reviews share one call. Returns whether this one now waits for another's. */
static bool follow(struct review *review)
{
	struct steps *steps = &review->steps;
	struct review *leader;

	if (!steps->cache_key.usable || steps->override)
		return false;
	review->slot_name = cache_slot_name(
		&(struct cache_slot){ &steps->docket.key, &steps->cache_key, steps->words_seq });
	leader = map_get(&review->engine->leaders, review->slot_name.text);
	if (leader)
		LIST_INSERT_HEAD(&leader->followers, review, follower_link);
	else
		map_put(&review->engine->leaders, review->slot_name.text, review);
	review->leads = !leader;
	review->follows = leader;
	return leader;
}

/* With the model's verdict the followers take it; without, each goes its own way. */
static void dismiss_followers(struct review *review, const struct verdict *verdict)
{
	if (review->leads)
		map_remove(&review->engine->leaders, review->slot_name.text);
	review->leads = false;
	while (!LIST_EMPTY(&review->followers)) {
		struct finding *finding = verdict ? mem_alloc(sizeof(*finding)) : NULL;

		if (finding) {
			finding->kind = FINDING_SHARED;
			finding->shared = *verdict;
		}
		run_steps(LIST_FIRST(&review->followers), finding);
	}
}

static void finish(struct review *review, enum engine_result result, const char *detail)
{
	leave_model(review);
	dismiss_followers(review, NULL);
	review->engine->unfinished--;
	state_reply(review->request, result, &review->steps.docket.verdict, detail);
	steps_release(&review->steps);
	charter_free(review->charter);
	free(review->queue_owner);
	free(review);
}

/* A caller that chose the id may send it again, and should then get a review, not this failure. */
static void drop(struct review *review)
{
	if (review->steps.id_is_callers)
		finish(review, ENGINE_UNAVAILABLE, "the caller hung up");
	else
		give_up(review, true, "the caller hung up");
}

static void on_abandon(void *arg)
{
	struct review *review = arg;

	review->abandoned = true;
	if (review->consulting && !review->steps.async)
		loop_start_timer(review->engine->loop, &review->deadline, 0);
}

static void on_timer(void *arg)
{
	struct review *review = arg;

	if (review->abandoned && !review->steps.async)
		drop(review);
	else if (review->engine->hurried)
		give_up(review, true, "the reviewer is shutting down");
	else
		on_deadline(review);
}

static bool has_room(const struct review *review)
{
	return queue_has_room(&review->engine->queue, review->queue_owner, review->max_queued);
}

static void turn_away(struct review *review)
{
	finish(review, ENGINE_BUSY, "too many reviews are waiting for the model");
}

static void join_queue(struct review *review)
{
	struct steps *steps = &review->steps;
	const struct config_review *limits = &review->charter->config->review;

	prompt_init(&review->prompt, review->charter->instructions, limits->max_input_tokens,
		    steps->entries, &steps->docket.record, steps->override != NULL);
	json_decref(steps->entries);
	steps->entries = NULL;
	if (!charter_fits(review->charter, &review->prompt))
		give_up(review, false, "the action, about %lld tokens, does not fit context_window",
			(long long)review->prompt.tokens);
	else if (steps->has_pending_row || steps->docket.tally.tries || has_room(review))
		queue_join(&review->engine->queue, &review->ticket, review->queue_owner);
	else
		turn_away(review);
}

static void consult(struct review *review)
{
	struct engine *engine = review->engine;
	int64_t left_ms = review->deadline_ms - clock_steady_ms();

	if (review->steps.async) {
		review->steps.has_pending_row = true;
		state_reply(review->request, ENGINE_OK, &review->steps.docket.verdict, NULL);
		review->request = NULL;
	} else if (review->abandoned) {
		left_ms = 0;
	}
	if (engine->hurried)
		left_ms = 0;
	review->consulting = true;
	LIST_INSERT_HEAD(&engine->consulting, review, link);
	loop_start_timer(engine->loop, &review->deadline, left_ms);
	if (left_ms > 0 && !follow(review))
		join_queue(review);
}

static void deliver(struct review *review)
{
	const struct verdict *verdict = &review->steps.docket.verdict;

	if (verdict->status == STATUS_PENDING && !review->steps.async && !review->abandoned) {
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

	dismiss_followers(review, by_model && !steps->override ? verdict : NULL);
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
		review->charter->stored = true;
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
static void read_record(struct steps *steps, const struct engine_request *request,
			struct record *record)
{
	const struct charter *charter = steps->charter;
	char *reason = steps->judgement.reason;
	struct buf masked = BUF_INIT;
	struct error err;

	steps->id_is_callers = record->id != NULL;
	policy_judge(charter->policy, record, &steps->judgement);
	if (mask_text(&masked, reason, strlen(reason)))
		text_copy(reason, sizeof(steps->judgement.reason), masked.data);
	if (steps->judgement.ruling == RULING_REVIEW)
		cache_key_init(&steps->cache_key, charter->policy, charter->hash, record);
	if (docket_init(&steps->docket, request->tenant, request->subject, record, &err) < 0) {
		error_wrap(&err, "With its secrets masked, the record is too large");
		steps->judgement.ruling = RULING_FORBID;
		text_copy(reason, sizeof(steps->judgement.reason), err.text);
	}
	buf_release(&masked);
	record_release(record);
}

void engine_review(struct engine *engine, struct engine_request *request, struct record *record,
		   bool async)
{
	struct review *review = mem_alloc(sizeof(*review));
	const struct config_review *limits = &request->charter->config->review;

	review->engine = engine;
	review->request = request;
	review->charter = charter_ref(request->charter);
	review->queue_owner = mem_strdup(request->token ? request->token : request->subject);
	review->max_queued = request->max_queued;
	review->started_us = clock_steady_us();
	review->deadline_ms = review->started_us / 1000 + limits->timeout_ms;
	review->job = (struct clerk_job){ .run = run_job, .done = on_steps_done, .arg = review };
	review->deadline = (struct loop_timer){ .fire = on_timer, .arg = review };
	review->ticket = (struct queue_ticket){ .start = ask_model, .arg = review };
	review->steps.charter = review->charter;
	review->steps.async = async;
	review->steps.no_room = async && !has_room(review);
	review->steps.deadline_wall_ms = clock_wall_ms() + limits->timeout_ms;
	review->steps.budget = (struct budget){ limits->max_run_tokens, request->daily_tokens };
	read_record(&review->steps, request, record);
	request->abandon = on_abandon;
	request->work = review;
	engine->unfinished++;
	run_steps(review, NULL);
}

void review_restart_thread(struct engine *engine, const struct store_key *key)
{
	for (struct review *review = LIST_FIRST(&engine->consulting), *next; review;
	     review = next) {
		const struct store_key *own = &review->steps.docket.key;

		next = LIST_NEXT(review, link);
		if (text_is(own->thread, key->thread) && text_is(own->subject, key->subject) &&
		    text_is(own->tenant, key->tenant))
			run_steps(review, NULL);
	}
}

void review_hurry_all(struct engine *engine)
{
	struct review *review;

	LIST_FOREACH (review, &engine->consulting, link)
		loop_start_timer(engine->loop, &review->deadline, 0);
}
