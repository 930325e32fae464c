#include "reviewer/model/chain.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/model/call.h"

enum {
	TRIES_BEFORE_FALLBACK = 3,
	TRIES_WITHOUT_FALLBACK = 6,
	FIRST_PAUSE_MS = 100,
	FAILURES_TO_SKIP = 3,
	SKIP_MS = 30000,
};

struct chain {
	struct loop *loop;
	struct model models[MODEL_CHOICE_MAX];
	int count;
};

struct inquiry {
	struct chain *chain;
	const struct question *question;
	int64_t deadline_ms;
	struct tally *tally;
	void (*done)(void *arg, const struct answer *answer);
	void *arg;

	int place; /* of the model being asked */
	int tries; /* with that model */
	/* A call that seems stalled may only be slow, so it stays open beside the next one. */
	struct call calls[2];
	int current;
	bool repeated_stalled;
	struct loop_timer timer; /* a pause before a retry, or patience with the current call */
};

void tally_credit(const struct tally *tally, struct verdict *verdict)
{
	verdict->attempts = (int)json_array_size(tally->tries);
	verdict->usage = tally->usage;
	text_copy(verdict->model, sizeof(verdict->model), tally->model ? tally->model : "");
}

int chain_new(struct chain **result, struct loop *loop, const struct config *config,
	      const char *agent, struct error *err)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	int count = model_choice_list(config, agent, choices, err);

	if (count < 0)
		return -1;
	*result = count ? mem_alloc(sizeof(**result)) : NULL;
	if (count)
		**result = (struct chain){ .loop = loop, .count = count };
	for (int i = 0; i < count; i++)
		(*result)->models[i] = (struct model){ .choice = choices[i], .loop = loop };
	return 0;
}

void chain_free(struct chain *chain)
{
	for (int i = 0; chain && i < chain->count; i++)
		transport_free(chain->models[i].transport);
	free(chain);
}

static const char *name_of(const struct model *model)
{
	return model->choice.model ? model->choice.model : model->choice.provider.name;
}

static void end_call(struct inquiry *inquiry, struct call *call, const char *failure)
{
	struct tally *tally = inquiry->tally;
	json_t *entry;

	if (!call->model)
		return;
	entry = json_object();
	tally->model = name_of(call->model);
	doc_set_text(entry, "model", tally->model);
	doc_set_text(entry, "provider", call->model->choice.provider.name);
	doc_set_int(entry, "ms", clock_steady_ms() - call->started_ms);
	doc_set_text(entry, "error", failure);
	if (!tally->tries)
		tally->tries = json_array();
	json_array_append_new(tally->tries, entry);
	call_release(call);
}

static bool has_fallback(const struct inquiry *inquiry)
{
	return inquiry->place + 1 < inquiry->chain->count;
}

/* The last model is never skipped: trying it is better than failing at once. */
static void move_to(struct inquiry *inquiry, int place)
{
	inquiry->place = place;
	inquiry->tries = 0;
	while (has_fallback(inquiry) &&
	       inquiry->chain->models[inquiry->place].skip_until_ms > clock_steady_ms())
		inquiry->place++;
}

static void blame(struct model *model)
{
	if (++model->failures >= FAILURES_TO_SKIP)
		model->skip_until_ms = clock_steady_ms() + SKIP_MS;
}

static void on_answer(struct call *call, const struct answer *answer);
static void on_stall(void *arg);

static void ask(void *arg)
{
	struct inquiry *inquiry = arg;
	struct call *call = &inquiry->calls[inquiry->current];

	*call = (struct call){ .model = &inquiry->chain->models[inquiry->place],
			       .done = on_answer,
			       .arg = inquiry };
	inquiry->tries++;
	call_start(call, inquiry->question);
	loop_stop_timer(inquiry->chain->loop, &inquiry->timer);
	inquiry->timer.fire = on_stall;
	if (has_fallback(inquiry) || !inquiry->repeated_stalled)
		loop_start_timer(inquiry->chain->loop, &inquiry->timer,
				 (inquiry->deadline_ms - clock_steady_ms()) / 2);
}

static void on_stall(void *arg)
{
	struct inquiry *inquiry = arg;

	if (has_fallback(inquiry)) {
		blame(&inquiry->chain->models[inquiry->place]);
		move_to(inquiry, inquiry->place + 1);
	} else {
		inquiry->repeated_stalled = true;
	}
	inquiry->current = !inquiry->current;
	end_call(inquiry, &inquiry->calls[inquiry->current], "stalled");
	ask(inquiry);
}

static bool retry(struct inquiry *inquiry, const struct answer *answer)
{
	bool fallback = has_fallback(inquiry);
	int64_t left = inquiry->deadline_ms - clock_steady_ms();
	uint32_t step = (uint32_t)FIRST_PAUSE_MS << (inquiry->tries - 1);
	int64_t pause = answer->retry_after_ms + arc4random_uniform(step / 2);

	if (pause < step / 2)
		pause += step / 2;
	if (answer->state != ANSWER_TRANSIENT || pause >= (fallback ? left / 2 : left) ||
	    inquiry->tries >= (fallback ? TRIES_BEFORE_FALLBACK : TRIES_WITHOUT_FALLBACK))
		return false;
	inquiry->timer.fire = ask;
	loop_start_timer(inquiry->chain->loop, &inquiry->timer, pause);
	return true;
}

/* A provider's figures are not trusted to be small or positive. */
static void add_usage(struct usage *sum, const struct usage *more)
{
	sum->input_tokens += more->input_tokens & INT32_MAX;
	sum->cached_tokens += more->cached_tokens & INT32_MAX;
	sum->output_tokens += more->output_tokens & INT32_MAX;
}

static void on_answer(struct call *call, const struct answer *answer)
{
	struct inquiry *inquiry = call->arg;
	struct model *model = call->model;
	struct call *other = &inquiry->calls[call == &inquiry->calls[0]];
	bool given = answer->state == ANSWER_GIVEN;

	add_usage(&inquiry->tally->usage, &answer->usage);
	if (given) {
		if (answer->usage.input_tokens == 0)
			inquiry->tally->unreported_tokens += inquiry->question->tokens;
		model->failures = 0;
		end_call(inquiry, other, "stalled");
	}
	end_call(inquiry, call, given ? NULL : answer->text);
	if (!given) {
		if (call != &inquiry->calls[inquiry->current] || retry(inquiry, answer))
			return;
		if (answer->state != ANSWER_UNFIT)
			blame(model);
		if (has_fallback(inquiry)) {
			move_to(inquiry, inquiry->place + 1);
			ask(inquiry);
			return;
		}
	}
	loop_stop_timer(inquiry->chain->loop, &inquiry->timer);
	if (other->model)
		inquiry->current = !inquiry->current; /* the slow call is the last hope */
	else
		inquiry->done(inquiry->arg, answer);
}

struct inquiry *inquiry_new(struct chain *chain, const struct question *question,
			    int64_t deadline_ms, struct tally *tally,
			    void (*done)(void *arg, const struct answer *answer), void *arg)
{
	struct inquiry *inquiry = mem_alloc(sizeof(*inquiry));

	*inquiry = (struct inquiry){
		.chain = chain,
		.question = question,
		.deadline_ms = deadline_ms,
		.tally = tally,
		.done = done,
		.arg = arg,
		.timer.arg = inquiry,
	};
	move_to(inquiry, 0);
	ask(inquiry);
	return inquiry;
}

void inquiry_free(struct inquiry *inquiry)
{
	if (!inquiry)
		return;
	loop_stop_timer(inquiry->chain->loop, &inquiry->timer);
	end_call(inquiry, &inquiry->calls[!inquiry->current], "no answer yet");
	end_call(inquiry, &inquiry->calls[inquiry->current], "no answer yet");
	free(inquiry);
}
