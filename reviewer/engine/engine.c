#include "reviewer/engine/engine.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/engine/internal.h"
#include "reviewer/engine/model_wait.h"

struct engine *engine_new(struct loop *loop, const struct engine_options *options,
			  struct error *err)
{
	struct store_thread *thread = store_thread_new(loop, options->db, STORE_WRITE, err);
	struct engine *engine;

	if (!thread)
		return NULL;
	engine = mem_alloc(sizeof(*engine));
	*engine = (struct engine){
		.loop = loop, .writer = thread, .options = *options, .store_ok = true
	};
	expiry_start(engine);
	return engine;
}

static void free_queue(void *queue)
{
	queue_release(queue);
	free(queue);
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	loop_stop_timer(engine->loop, &engine->expiry.timer);
	store_thread_free(engine->writer);
	map_release(&engine->queues, free_queue);
	map_release(&engine->leaders, NULL);
	map_release(&engine->waits_by_review, NULL);
	free(engine);
}

static void add_load(const char *tenant, void *value, void *arg)
{
	const struct queue *queue = value;
	struct engine_load *load = arg;

	(void)tenant;
	load->active += queue->active;
	load->queued += queue->waiting;
}

struct engine_load engine_load(const struct engine *engine)
{
	struct engine_load load = { .store_ok = engine->store_ok };

	map_each(&engine->queues, add_load, &load);
	return load;
}

bool engine_busy(const struct engine *engine)
{
	return store_thread_busy(engine->writer) || !LIST_EMPTY(&engine->model_waits) ||
	       !LIST_EMPTY(&engine->verdict_waits);
}

struct store_thread *engine_writer(struct engine *engine)
{
	return engine->writer;
}

void engine_shut_down(struct engine *engine)
{
	engine->shutting_down = true;
	model_wait_end_all(engine);
	verdict_wait_end_all(engine);
}

void engine_abandon(void *arg)
{
	struct engine_request *request = arg;

	if (request->abandon)
		request->abandon(request->work);
}

void engine_reply(struct engine_request *request, enum engine_result result,
		  const struct verdict *verdict, const char *detail)
{
	if (!request)
		return;
	request->abandon = NULL;
	request->done(request->arg, result, result == ENGINE_OK ? verdict : NULL, detail);
}

bool engine_may_see(const struct engine_request *request, const struct stored_review *stored)
{
	return stored->key.subject &&
	       (request->sees_tenant || text_is(request->subject, stored->key.subject));
}
