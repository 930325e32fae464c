#include "reviewer/engine/state.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

struct queue *state_queue(struct engine *engine, const char *tenant)
{
	struct queue *queue = map_get(&engine->queues, tenant);

	if (!queue) {
		queue = mem_alloc(sizeof(*queue));
		queue_init(queue, engine->options.max_active, engine->options.max_queued);
		map_put(&engine->queues, tenant, queue);
	}
	return queue;
}

void state_reply(struct engine_request *request, enum engine_result result,
		 const struct verdict *verdict, const char *detail)
{
	if (!request)
		return;
	request->abandon = NULL;
	request->done(request->arg, result, result == ENGINE_OK ? verdict : NULL, detail);
}

void state_observe(struct engine *engine, const struct docket *docket)
{
	struct engine_event event = {
		docket->key.tenant, docket->key.subject, &docket->record,
		&docket->verdict,   docket->latency_us,
	};

	if (engine->options.observe)
		engine->options.observe(engine->options.arg, &event);
}

bool state_may_see(const struct engine_request *request, const struct docket *docket)
{
	return docket->key.subject &&
	       (request->sees_tenant || text_is(request->subject, docket->key.subject));
}
