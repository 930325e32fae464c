#include "reviewer/engine/model_wait.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <stdarg.h>

/* Each tenant has its own, so that one whose model hangs holds up no other. */
static struct queue *queue_of(const struct model_wait *wait)
{
	const char *tenant = wait->steps->stored.key.tenant;
	struct engine *engine = wait->engine;
	struct queue *queue = map_get(&engine->queues, tenant);

	if (!queue) {
		queue = mem_alloc(sizeof(*queue));
		queue_init(queue, engine->options.max_active, engine->options.max_queued);
		map_put(&engine->queues, tenant, queue);
	}
	return queue;
}

/* A result holds for the thread and the approval that the model was shown. */
static struct model_result *new_result(const struct model_wait *wait, enum model_result_kind kind)
{
	const struct steps *steps = wait->steps;
	struct model_result *result = mem_alloc(sizeof(*result));

	result->kind = kind;
	result->thread_seq = steps->stored.thread_seq;
	result->words_seq = steps->cache_key.words_seq;
	result->approved = steps->override != NULL;
	return result;
}

static void end(struct model_wait *wait, struct model_result *result)
{
	wait->under_way = false;
	LIST_REMOVE(wait, link);
	if (wait->follows)
		LIST_REMOVE(wait, follower_link);
	wait->follows = false;
	loop_stop_timer(wait->engine->loop, &wait->deadline);
	fallback_query_free(wait->query);
	wait->query = NULL;
	prompt_release(&wait->prompt);
	queue_leave(queue_of(wait), &wait->ticket);
	wait->done(wait->arg, result);
}

PRINTF_LIKE(3, 4)
static void give_up(struct model_wait *wait, enum model_result_kind kind, const char *format, ...)
{
	struct model_result *result = new_result(wait, kind);
	va_list args;

	va_start(args, format);
	vsnprintf(result->answer.text, sizeof(result->answer.text), format, args);
	va_end(args);
	end(wait, result);
}

static void on_answer(void *arg, const struct answer *answer)
{
	struct model_wait *wait = arg;
	struct model_result *result;

	if (answer->state != ANSWER_GIVEN) {
		give_up(wait, MODEL_FAILURE, "%s: %s", wait->steps->stored.call_log.model,
			answer->text);
		return;
	}
	result = new_result(wait, MODEL_ANSWER);
	result->answer = *answer;
	end(wait, result);
}

static void on_deadline(void *arg)
{
	struct model_wait *wait = arg;

	if (wait->abandoned)
		give_up(wait, MODEL_CANCELLED, "the caller hung up");
	else if (wait->engine->shutting_down)
		give_up(wait, MODEL_CANCELLED, "the reviewer is shutting down");
	else
		give_up(wait, MODEL_FAILURE, "no model answered within %lld ms",
			(long long)wait->steps->policy->config->review.timeout_ms);
}

static int64_t time_left_ms(const struct model_wait *wait)
{
	if (wait->abandoned || wait->engine->shutting_down)
		return 0;
	return wait->deadline_ms - clock_steady_ms();
}

static bool write_prompt(struct model_wait *wait)
{
	struct steps *steps = wait->steps;
	bool fits = tenant_policy_prompt(steps->policy, &wait->prompt, steps->entries,
					 &steps->stored.record, steps->override != NULL);

	json_decref(steps->entries);
	steps->entries = NULL;
	return fits;
}

static void ask_model(void *arg)
{
	struct model_wait *wait = arg;
	const struct tenant_policy *policy = wait->steps->policy;
	struct stored_review *stored = &wait->steps->stored;
	struct kv_key *name = &wait->thread_name;

	/* Its deadline is about to fire; a call now would only delay the others that are due. */
	if (time_left_ms(wait) <= 0)
		return;
	if (!wait->prompt.text.len)
		write_prompt(wait);
	*name = KV_KEY("thread", stored->key.tenant, stored->key.subject, stored->key.thread);
	name->text[48] = '\0'; /* providers take 64 characters at most */
	wait->question = tenant_policy_question(policy, &wait->prompt, name->text);
	wait->query = fallback_query_new(policy->models, &wait->question, wait->deadline_ms,
					 &stored->call_log, on_answer, wait);
}

/* Identical reviews share one call. Returns whether this one now waits for another's. */
static bool follow(struct model_wait *wait)
{
	struct map *leaders = &wait->engine->leaders;
	const struct steps *steps = wait->steps;
	struct model_wait *leader;

	if (!steps->cache_key.reuses_allows || steps->override)
		return false;
	wait->cache_name = cache_key_name(&steps->cache_key);
	leader = map_get(leaders, wait->cache_name.text);
	if (leader)
		LIST_INSERT_HEAD(&leader->followers, wait, follower_link);
	else
		map_put(leaders, wait->cache_name.text, wait);
	wait->leads = !leader;
	wait->follows = leader;
	return leader;
}

void model_wait_share(struct model_wait *wait, const struct verdict *verdict)
{
	if (wait->leads)
		map_remove(&wait->engine->leaders, wait->cache_name.text);
	wait->leads = false;
	for (struct model_wait *follower; (follower = LIST_FIRST(&wait->followers));) {
		struct model_result *result = verdict ? new_result(follower, MODEL_SHARED) : NULL;

		if (result)
			result->shared = *verdict;
		end(follower, result);
	}
}

bool model_wait_has_room(const struct model_wait *wait)
{
	return queue_has_room(queue_of(wait), wait->owner,
			      (size_t)wait->steps->policy->config->server.max_queue_per_token);
}

static void join_queue(struct model_wait *wait)
{
	const struct steps *steps = wait->steps;
	bool admitted = steps->has_pending_row || steps->stored.call_log.tries;
	bool from_record_alone = !steps->entries;

	if (!write_prompt(wait)) {
		give_up(wait, MODEL_FAILURE,
			"the action, about %lld tokens, does not fit context_window",
			(long long)wait->prompt.tokens);
	} else if (!admitted && !model_wait_has_room(wait)) {
		end(wait, new_result(wait, MODEL_NO_ROOM));
	} else {
		queue_join(queue_of(wait), &wait->ticket, wait->owner);
		/* Saves memory while it is queued; ask_model() builds the prompt again. */
		if (from_record_alone && !wait->ticket.active)
			prompt_release(&wait->prompt);
	}
}

void model_wait_begin(struct model_wait *wait)
{
	struct engine *engine = wait->engine;
	int64_t left_ms = time_left_ms(wait);

	wait->under_way = true;
	wait->deadline = (struct loop_timer){ .fire = on_deadline, .arg = wait };
	wait->ticket = (struct queue_ticket){ .start = ask_model, .arg = wait };
	LIST_INSERT_HEAD(&engine->model_waits, wait, link);
	loop_start_timer(engine->loop, &wait->deadline, left_ms);
	if (left_ms > 0 && !follow(wait))
		join_queue(wait);
}

void model_wait_abandon(struct model_wait *wait)
{
	wait->abandoned = true;
	if (wait->under_way)
		loop_start_timer(wait->engine->loop, &wait->deadline, 0);
}

void model_wait_restart_thread(struct engine *engine, const struct store_key *key)
{
	for (struct model_wait *each = LIST_FIRST(&engine->model_waits), *next; each; each = next) {
		const struct store_key *own = &each->steps->stored.key;

		next = LIST_NEXT(each, link);
		if (text_is(own->thread, key->thread) && text_is(own->subject, key->subject) &&
		    text_is(own->tenant, key->tenant))
			end(each, NULL);
	}
}

void model_wait_end_all(struct engine *engine)
{
	struct model_wait *each;

	LIST_FOREACH (each, &engine->model_waits, link)
		loop_start_timer(engine->loop, &each->deadline, 0);
}
