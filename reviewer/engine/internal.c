#include "reviewer/engine/internal.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

struct queue *engine_queue(struct engine *engine, const char *tenant)
{
	struct queue *queue = map_get(&engine->queues, tenant);

	if (!queue) {
		queue = mem_alloc(sizeof(*queue));
		queue_init(queue, engine->options.max_active, engine->options.max_queued);
		map_put(&engine->queues, tenant, queue);
	}
	return queue;
}

void engine_reply(struct engine_request *request, enum engine_result result,
		  const struct verdict *verdict, const char *detail)
{
	if (!request)
		return;
	request->abandon = NULL;
	request->done(request->arg, result, result == ENGINE_OK ? verdict : NULL, detail);
}

void engine_observe(struct engine *engine, const struct stored_review *stored)
{
	struct engine_event event = {
		stored->key.tenant, stored->key.subject, &stored->record,
		&stored->verdict,   stored->latency_us,
	};

	if (engine->options.observe)
		engine->options.observe(engine->options.arg, &event);
}

bool engine_may_see(const struct engine_request *request, const struct stored_review *stored)
{
	return stored->key.subject &&
	       (request->sees_tenant || text_is(request->subject, stored->key.subject));
}
