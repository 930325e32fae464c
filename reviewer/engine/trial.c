#include "reviewer/engine/trial.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/steps.h"

/* A place for one trial at a time. */
struct seat {
	struct loop *loop;
	struct trial *trial; /* NULL when free */
	struct prompt prompt;
	struct question question;
	struct call_log call_log;
	struct fallback_query *query;
	struct loop_timer deadline;
	bool ended;
};

static void on_answer(void *arg, const struct answer *answer)
{
	struct seat *seat = arg;

	if (answer->state == ANSWER_GIVEN)
		steps_weigh(&seat->trial->verdict, answer);
	else
		verdict_fail(&seat->trial->verdict, "%s: %s.", seat->call_log.model, answer->text);
	loop_stop_timer(seat->loop, &seat->deadline);
	seat->ended = true;
}

static void on_deadline(void *arg)
{
	struct seat *seat = arg;

	verdict_fail(&seat->trial->verdict, "no model answered within timeout_ms.");
	seat->ended = true;
}

static void begin(struct seat *seat, struct loop *loop, const struct charter *charter,
		  struct trial *trial)
{
	const struct config_review *limits = &charter->config->review;

	*seat = (struct seat){ .loop = loop,
			       .trial = trial,
			       .deadline = { .fire = on_deadline, .arg = seat } };
	trial->verdict = (struct verdict){ 0 };
	trial->ms = clock_steady_ms();
	if (!charter->models ||
	    !charter_prompt(charter, &seat->prompt, trial->entries, trial->record, false)) {
		verdict_fail(&trial->verdict, charter->models
						      ? "the action does not fit context_window."
						      : "no review model is set.");
		seat->ended = true;
		return;
	}
	seat->question = charter_question(charter, &seat->prompt, "approvd-trial");
	seat->query =
		fallback_query_new(charter->models, &seat->question, trial->ms + limits->timeout_ms,
				   &seat->call_log, on_answer, seat);
	loop_start_timer(loop, &seat->deadline, limits->timeout_ms);
}

static void end(struct seat *seat)
{
	struct verdict *verdict = &seat->trial->verdict;

	fallback_query_free(seat->query);
	call_log_add_to_verdict(&seat->call_log, verdict);
	seat->trial->ms = clock_steady_ms() - seat->trial->ms;
	json_decref(seat->call_log.tries);
	prompt_release(&seat->prompt);
	*seat = (struct seat){ 0 };
}

void trial_run_all(struct loop *loop, const struct charter *charter, struct trial *trials,
		   size_t count, size_t jobs, void (*progress)(void *arg), void *arg)
{
	struct seat *seats = mem_alloc(jobs * sizeof(*seats));
	size_t begun = 0, ended = 0;

	while (ended < count) {
		size_t before = begun + ended;

		for (struct seat *seat = seats; seat < seats + jobs; seat++) {
			if (!seat->trial && begun < count)
				begin(seat, loop, charter, &trials[begun++]);
			if (!seat->trial || !seat->ended)
				continue;
			end(seat);
			ended++;
			if (progress)
				progress(arg);
		}
		if (begun + ended == before)
			loop_turn(loop);
	}
	free(seats);
}
