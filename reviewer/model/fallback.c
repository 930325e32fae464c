#include "reviewer/model/fallback.h"

#include "policy/base/backoff.h"
#include "reviewer/model/monitor.h"
#include "reviewer/model/wire.h"

enum {
	TRIES_BEFORE_FALLBACK = 3,
	TRIES_WITHOUT_FALLBACK = 6,
	FAILURES_TO_SKIP = 3,
	SKIP_MS = 30000
};

/* A model as it lives between reviews. */
struct model {
	struct model_choice choice;
	struct transport transport;
	int failures; /* reviews in a row that it failed */
	int64_t skip_until_ms;
};

/* One call to one model, over HTTP or through a program. */
struct model_call {
	struct model *model;
	struct fallback_query *query;
	int64_t started_ms;
	struct transfer *transfer;
	struct model_command *program;
	struct loop_timer unsent; /* reports that it could not start */
	struct error why_unsent;
};

struct fallback {
	struct loop *loop;
	struct model models[MODEL_CHOICE_MAX];
	int count;
};

struct fallback_query {
	struct fallback *fallback;
	const struct question *question;
	int64_t deadline_ms;
	struct call_log *call_log;
	answer_done *done;
	void *arg;

	int index; /* of the model being asked */
	int tries; /* with that model */
	/* A call that seems stalled may only be slow, so it stays open beside the next one. */
	struct model_call calls[2];
	int current;
	bool repeated_stalled;
	struct loop_timer timer; /* a pause before a retry, or the wait for the current call */
};

static void on_answer(struct model_call *call, const struct answer *answer);

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct model_call *call = arg;
	struct answer answer = { 0 };

	call->transfer = NULL;
	wire_read(&call->model->choice, call->query->question, reply, &answer);
	on_answer(call, &answer);
}

static void on_output(void *arg, const struct answer *answer)
{
	struct model_call *call = arg;

	call->program = NULL;
	on_answer(call, answer);
}

static void on_unsent(void *arg)
{
	struct model_call *call = arg;
	struct answer answer = { 0 };

	answer_fail(&answer, ANSWER_BROKEN, "%s", call->why_unsent.text);
	on_answer(call, &answer);
}

/* Unless it fails, on_answer() follows once, from the loop. */
static int call_start(struct model_call *call, struct error *err)
{
	const struct question *question = call->query->question;
	struct model *model = call->model;
	const struct config_provider *provider = &model->choice.provider;
	struct strlist headers = STRLIST_INIT;
	struct buf url = BUF_INIT, body = BUF_INIT;

	if (model->choice.problem)
		return error_set(err, "%s", model->choice.problem);
	if (provider->wire_api == WIRE_COMMAND) {
		call->program = model_command_start(model->transport.loop, &model->choice, question,
						    on_output, call, err);
		return call->program ? 0 : -1;
	}
	if (!provider->base_url)
		return error_set(err, "its provider has no base_url");
	if (provider->env_key && !model->choice.key)
		return error_set(err, "%s is not set", provider->env_key);
	wire_write(&model->choice, question, &url, &headers, &body);
	call->transfer =
		transport_start(&model->transport,
				&(struct transport_request){ .url = url.data,
							     .headers = &headers,
							     .body = &body,
							     .proxy = provider->proxy,
							     .ca_file = provider->ca_file },
				on_reply, call);
	strlist_release(&headers);
	buf_release(&url);
	buf_release(&body);
	return 0;
}

void call_log_add_to_verdict(const struct call_log *call_log, struct verdict *verdict)
{
	verdict->attempts = (int)json_array_size(call_log->tries);
	verdict->usage = call_log->usage;
	text_copy(verdict->model, sizeof(verdict->model), call_log->model ? call_log->model : "");
}

int fallback_new(struct fallback **result, struct loop *loop, const struct config *config,
		 const char *agent, struct error *err)
{
	struct model_choice choices[MODEL_CHOICE_MAX];
	int count = model_choice_list(config, agent, choices, err);

	*result = NULL;
	if (count <= 0)
		return count;
	*result = mem_alloc(sizeof(**result));
	**result = (struct fallback){ .loop = loop, .count = count };
	for (int i = 0; i < count; i++)
		(*result)->models[i] = (struct model){
			choices[i],
			.transport = { loop,
				       .max_connections = choices[i].provider.max_connections }
		};
	return 0;
}

void fallback_free(struct fallback *fallback)
{
	for (int i = 0; fallback && i < fallback->count; i++)
		transport_release(&fallback->models[i].transport);
	free(fallback);
}

static void end_call(struct fallback_query *query, struct model_call *call, const char *failure)
{
	struct call_log *call_log = query->call_log;

	if (!call->model)
		return;
	json_t *entry = json_object();
	const struct model_choice *choice = &call->model->choice;
	call_log->model = choice->model ? choice->model : choice->provider.name;
	jsonx_set_text(entry, "model", call_log->model);
	jsonx_set_text(entry, "provider", choice->provider.name);
	jsonx_set_int(entry, "ms", clock_steady_ms() - call->started_ms);
	jsonx_set_text(entry, "error", failure);
	if (!call_log->tries)
		call_log->tries = json_array();
	json_array_append_new(call_log->tries, entry);
	transport_cancel(call->transfer);
	model_command_cancel(call->program);
	loop_stop_timer(query->fallback->loop, &call->unsent);
	*call = (struct model_call){ 0 };
}

static bool has_fallback(const struct fallback_query *query)
{
	return query->index + 1 < query->fallback->count;
}

/* The last model is never skipped: trying it is better than failing at once. */
static void move_to(struct fallback_query *query, int index)
{
	query->index = index;
	query->tries = 0;
	while (has_fallback(query) &&
	       query->fallback->models[query->index].skip_until_ms > clock_steady_ms())
		query->index++;
}

static void count_failure(struct model *model)
{
	if (++model->failures >= FAILURES_TO_SKIP)
		model->skip_until_ms = clock_steady_ms() + SKIP_MS;
}

static void on_stall(void *arg);

static void ask(void *arg)
{
	struct fallback_query *query = arg;
	struct model_call *call = &query->calls[query->current];

	*call = (struct model_call){ .model = &query->fallback->models[query->index],
				     .query = query,
				     .started_ms = clock_steady_ms(),
				     .unsent = { .fire = on_unsent, .arg = call } };
	query->tries++;
	if (call_start(call, &call->why_unsent) < 0)
		loop_start_timer(query->fallback->loop, &call->unsent, 0);
	loop_stop_timer(query->fallback->loop, &query->timer);
	query->timer.fire = on_stall;
	if (has_fallback(query) || !query->repeated_stalled)
		loop_start_timer(query->fallback->loop, &query->timer,
				 (query->deadline_ms - clock_steady_ms()) / 2);
}

static void on_stall(void *arg)
{
	struct fallback_query *query = arg;

	if (has_fallback(query)) {
		count_failure(&query->fallback->models[query->index]);
		move_to(query, query->index + 1);
	} else {
		query->repeated_stalled = true;
	}
	query->current = !query->current;
	end_call(query, &query->calls[query->current], "stalled");
	ask(query);
}

static bool retry(struct fallback_query *query, const struct answer *answer)
{
	bool last = !has_fallback(query);
	const struct backoff backoff = { .max_tries = last ? TRIES_WITHOUT_FALLBACK
							   : TRIES_BEFORE_FALLBACK,
					 .first_ms = 50,
					 .jitter_percent = 100 };
	int64_t left = query->deadline_ms - clock_steady_ms();
	int64_t pause = backoff_pause(&backoff, query->tries, answer->retry_after_ms,
				      last ? left : left / 2);

	if (answer->state != ANSWER_TRANSIENT || pause < 0)
		return false;
	query->timer.fire = ask;
	loop_start_timer(query->fallback->loop, &query->timer, pause);
	return true;
}

/* A provider's figures are not trusted to be small or positive. */
static void add_usage(struct usage *sum, const struct usage *more)
{
	sum->input_tokens += more->input_tokens & INT32_MAX;
	sum->cached_tokens += more->cached_tokens & INT32_MAX;
	sum->output_tokens += more->output_tokens & INT32_MAX;
}

static void on_answer(struct model_call *call, const struct answer *answer)
{
	struct fallback_query *query = call->query;
	struct model *model = call->model;
	struct model_call *other = &query->calls[call == &query->calls[0]];
	bool given = answer->state == ANSWER_GIVEN;

	add_usage(&query->call_log->usage, &answer->usage);
	if (given) {
		if (answer->usage.input_tokens == 0)
			query->call_log->unreported_tokens += query->question->tokens;
		model->failures = 0;
		end_call(query, other, "stalled");
	}
	end_call(query, call, given ? NULL : answer->text);
	if (!given) {
		if (call != &query->calls[query->current] || retry(query, answer))
			return;
		if (answer->state != ANSWER_REJECTED)
			count_failure(model);
		if (has_fallback(query)) {
			move_to(query, query->index + 1);
			ask(query);
			return;
		}
	}
	loop_stop_timer(query->fallback->loop, &query->timer);
	if (other->model)
		query->current = !query->current; /* only the slow call is left */
	else
		query->done(query->arg, answer);
}

struct fallback_query *fallback_query_new(struct fallback *fallback,
					  const struct question *question, int64_t deadline_ms,
					  struct call_log *call_log, answer_done *done, void *arg)
{
	struct fallback_query *query = mem_alloc(sizeof(*query));

	*query = (struct fallback_query){
		.fallback = fallback,
		.question = question,
		.deadline_ms = deadline_ms,
		.call_log = call_log,
		.done = done,
		.arg = arg,
		.timer.arg = query,
	};
	move_to(query, 0);
	ask(query);
	return query;
}

void fallback_query_free(struct fallback_query *query)
{
	if (!query)
		return;
	loop_stop_timer(query->fallback->loop, &query->timer);
	end_call(query, &query->calls[!query->current], "no answer yet");
	end_call(query, &query->calls[query->current], "no answer yet");
	free(query);
}
