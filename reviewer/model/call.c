#include "reviewer/model/call.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/model/wire.h"

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct call *call = arg;
	struct answer answer = { 0 };

	call->transfer = NULL;
	wire_read(&call->model->choice, call->question, reply, &answer);
	call->done(call, &answer);
}

static void on_output(void *arg, const struct answer *answer)
{
	struct call *call = arg;

	call->program = NULL;
	call->done(call, answer);
}

static void on_unsent(void *arg)
{
	struct call *call = arg;
	struct answer answer = { 0 };

	answer_fail(&answer, ANSWER_BROKEN, "%s", call->why_unsent->text);
	call->done(call, &answer);
}

static int post(struct call *call, const struct question *question, struct error *err)
{
	struct model *model = call->model;
	const struct config_provider *provider = &model->choice.provider;
	struct strlist headers = STRLIST_INIT;
	struct buf url = BUF_INIT;

	if (!provider->base_url)
		return error_set(err, "its provider has no base_url");
	if (provider->env_key && !model->choice.key)
		return error_set(err, "%s is not set", provider->env_key);
	if (!model->transport)
		model->transport = transport_new(model->loop, provider->max_connections);
	wire_write(&model->choice, question, &url, &headers, &call->body);
	call->transfer =
		transport_start(model->transport,
				&(struct transport_request){ .url = url.data,
							     .headers = &headers,
							     .body = &call->body,
							     .proxy = provider->proxy,
							     .ca_file = provider->ca_file },
				on_reply, call);
	strlist_release(&headers);
	buf_release(&url);
	return 0;
}

void call_start(struct call *call, const struct question *question)
{
	struct model *model = call->model;
	struct error err;

	call->question = question;
	call->started_ms = clock_steady_ms();
	if (model->choice.problem) {
		error_fill(&err, 0, "%s", model->choice.problem);
	} else if (model->choice.provider.wire_api == WIRE_COMMAND) {
		call->program =
			program_start(model->loop, &model->choice, question, on_output, call, &err);
		if (call->program)
			return;
	} else if (post(call, question, &err) == 0) {
		return;
	}
	call->why_unsent = mem_alloc(sizeof(err));
	*call->why_unsent = err;
	call->unsent = (struct loop_timer){ .fire = on_unsent, .arg = call };
	loop_start_timer(model->loop, &call->unsent, 0);
}

void call_release(struct call *call)
{
	if (!call->model)
		return;
	transport_cancel(call->transfer);
	program_cancel(call->program);
	loop_stop_timer(call->model->loop, &call->unsent);
	buf_release(&call->body);
	free(call->why_unsent);
	*call = (struct call){ 0 };
}
