#include "reviewer/engine/model_eval.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/steps.h"

/* A place for one trial at a time. */
struct slot {
	struct loop *loop;
	struct model_eval *eval; /* NULL when free */
	struct prompt prompt;
	struct question question;
	struct call_log call_log;
	struct fallback_query *query;
	struct loop_timer deadline;
	bool ended;
};

static void on_answer(void *arg, const struct answer *answer)
{
	struct slot *slot = arg;

	if (answer->state == ANSWER_GIVEN)
		steps_weigh(&slot->eval->verdict, answer);
	else
		verdict_fail(&slot->eval->verdict, "%s: %s.", slot->call_log.model, answer->text);
	loop_stop_timer(slot->loop, &slot->deadline);
	slot->ended = true;
}

static void on_deadline(void *arg)
{
	struct slot *slot = arg;

	verdict_fail(&slot->eval->verdict, "no model answered within timeout_ms.");
	slot->ended = true;
}

static void begin(struct slot *slot, struct loop *loop, const struct tenant_policy *policy,
		  struct model_eval *eval)
{
	const struct config_review *limits = &policy->config->review;

	*slot = (struct slot){ .loop = loop,
			       .eval = eval,
			       .deadline = { .fire = on_deadline, .arg = slot } };
	eval->verdict = (struct verdict){ 0 };
	eval->ms = clock_steady_ms();
	if (!policy->models ||
	    !tenant_policy_prompt(policy, &slot->prompt, eval->entries, eval->record, false)) {
		verdict_fail(&eval->verdict, policy->models
						     ? "the action does not fit context_window."
						     : "no review model is set.");
		slot->ended = true;
		return;
	}
	slot->question = tenant_policy_question(policy, &slot->prompt, "approvd-trial");
	slot->query =
		fallback_query_new(policy->models, &slot->question, eval->ms + limits->timeout_ms,
				   &slot->call_log, on_answer, slot);
	loop_start_timer(loop, &slot->deadline, limits->timeout_ms);
}

static void end(struct slot *slot)
{
	struct verdict *verdict = &slot->eval->verdict;

	fallback_query_free(slot->query);
	call_log_add_to_verdict(&slot->call_log, verdict);
	slot->eval->ms = clock_steady_ms() - slot->eval->ms;
	json_decref(slot->call_log.tries);
	prompt_release(&slot->prompt);
	*slot = (struct slot){ 0 };
}

void model_eval_run_all(struct loop *loop, const struct tenant_policy *policy,
			struct model_eval *evals, size_t count, size_t jobs,
			void (*progress)(void *arg), void *arg)
{
	struct slot *slots = mem_alloc(jobs * sizeof(*slots));
	size_t begun = 0, ended = 0;

	while (ended < count) {
		size_t before = begun + ended;

		for (struct slot *slot = slots; slot < slots + jobs; slot++) {
			if (!slot->eval && begun < count)
				begin(slot, loop, policy, &evals[begun++]);
			if (!slot->eval || !slot->ended)
				continue;
			end(slot);
			ended++;
			if (progress)
				progress(arg);
		}
		if (begun + ended == before)
			loop_turn(loop);
	}
	free(slots);
}
