#include "reviewer/cli/model_eval.h"

#include "policy/config/model_choice.h"
#include "reviewer/engine/self_confine.h"
#include "reviewer/engine/steps.h"

/* One of the calls that are under way at once. */
struct eval_slot {
	struct loop *loop;
	struct eval_item *item; /* NULL when free */
	struct question question;
	struct call_log call_log;
	struct fallback_query *query;
	struct loop_timer deadline;
	bool ended;
};

static void on_answer(void *arg, const struct answer *answer)
{
	struct eval_slot *slot = arg;

	if (answer->state == ANSWER_GIVEN)
		steps_weigh(&slot->item->verdict, answer);
	else
		verdict_fail(&slot->item->verdict, "%s: %s.", slot->call_log.model, answer->text);
	loop_stop_timer(slot->loop, &slot->deadline);
	slot->ended = true;
}

static void on_deadline(void *arg)
{
	struct eval_slot *slot = arg;

	verdict_fail(&slot->item->verdict, "no model answered within timeout_ms.");
	slot->ended = true;
}

static void begin(struct eval_slot *slot, struct loop *loop, const struct tenant_policy *policy,
		  struct eval_item *item)
{
	const struct config_review *limits = &policy->config->review;

	*slot = (struct eval_slot){ .loop = loop,
				    .item = item,
				    .deadline = { .fire = on_deadline, .arg = slot } };
	item->ms = clock_steady_ms();
	if (!tenant_policy_question(policy, &slot->question,
				    json_object_get(item->about, "entries"), &item->record,
				    false)) {
		verdict_fail(&item->verdict, "the action does not fit context_window.");
		slot->ended = true;
		return;
	}
	text_copy(slot->question.cache_key, sizeof(slot->question.cache_key), "approvd-trial");
	slot->query =
		fallback_query_new(policy->models, &slot->question, item->ms + limits->timeout_ms,
				   &slot->call_log, on_answer, slot);
	loop_start_timer(loop, &slot->deadline, limits->timeout_ms);
}

static void end(struct eval_slot *slot)
{
	struct verdict *verdict = &slot->item->verdict;

	fallback_query_free(slot->query);
	call_log_add_to_verdict(&slot->call_log, verdict);
	slot->item->ms = clock_steady_ms() - slot->item->ms;
	json_decref(slot->call_log.tries);
	buf_release(&slot->question.prompt);
	*slot = (struct eval_slot){ 0 };
}

void model_eval_run(const struct model_eval *eval, size_t jobs, struct progress *progress)
{
	struct eval_slot *slots = mem_alloc(jobs * sizeof(*slots));
	size_t begun = 0, ended = 0;

	while (ended < eval->count) {
		size_t before = begun + ended;

		for (struct eval_slot *slot = slots; slot < slots + jobs; slot++) {
			if (!slot->item && begun < eval->count)
				begin(slot, eval->loop, eval->policy, &eval->items[begun++]);
			if (!slot->item || !slot->ended)
				continue;
			end(slot);
			ended++;
			progress_advance(progress);
		}
		if (begun + ended == before)
			loop_turn(eval->loop);
	}
	free(slots);
}

int model_eval_init(struct model_eval *eval, const struct config_source *source, struct error *err)
{
	struct config *config;

	if (!(eval->loop = loop_new(err)) || config_load(&config, source, err) < 0)
		return -1;
	eval->policy = tenant_policy_new(eval->loop, config, eval->agent, err);
	return eval->policy ? 0 : -1;
}

int model_eval_add(struct model_eval *eval, json_t *record, json_t *about, struct error *err)
{
	eval->items = mem_grow(eval->items, eval->count, &eval->capacity, sizeof(*eval->items));
	eval->items[eval->count].about = about;
	return record_init(&eval->items[eval->count++].record, record, err);
}

void model_eval_drop_items(struct model_eval *eval)
{
	for (; eval->count > 0; eval->count--) {
		record_release(&eval->items[eval->count - 1].record);
		json_decref(eval->items[eval->count - 1].about);
	}
}

void model_eval_release(struct model_eval *eval)
{
	model_eval_drop_items(eval);
	free(eval->items);
	tenant_policy_free(eval->policy);
	loop_free(eval->loop);
}

int model_eval_confine(const struct model_eval *eval, struct store *store, struct error *err)
{
	const struct monitor_options monitor = { eval->policy->config, NULL, eval->agent };

	return self_confine(eval->loop, &monitor, store, err);
}

int model_eval_start(struct model_eval *eval, const struct config_source *source, struct error *err)
{
	struct buf advice = BUF_INIT;

	if (model_eval_init(eval, source, err) < 0)
		return -1;
	if (eval->policy->models)
		return model_eval_confine(eval, NULL, err);
	model_choice_describe(eval->policy->config, NULL, &advice);
	error_fill(err, 0, "%s", buf_text(&advice));
	buf_release(&advice);
	return -1;
}
