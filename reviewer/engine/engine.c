#include "reviewer/engine/engine.h"

#include "policy/base/mem.h"
#include "reviewer/engine/consultation.h"
#include "reviewer/engine/sweep.h"
#include "reviewer/engine/watch.h"

struct engine *engine_new(struct loop *loop, const struct engine_options *options,
			  struct error *err)
{
	struct clerk *clerk = clerk_new(loop, options->db, STORE_WRITE, err);
	struct engine *engine;

	if (!clerk)
		return NULL;
	engine = mem_alloc(sizeof(*engine));
	*engine = (struct engine){
		.loop = loop, .clerk = clerk, .options = *options, .store_ok = true
	};
	engine->sweep = sweep_new(engine);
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
	sweep_free(engine->sweep);
	clerk_free(engine->clerk);
	map_release(&engine->queues, free_queue);
	map_release(&engine->leaders, NULL);
	map_release(&engine->watched, NULL);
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
	struct engine_load load = { .unfinished = engine->unfinished,
				    .store_ok = engine->store_ok };

	map_each(&engine->queues, add_load, &load);
	return load;
}

struct clerk *engine_clerk(struct engine *engine)
{
	return engine->clerk;
}

void engine_hurry(struct engine *engine)
{
	engine->hurried = true;
	consultation_hurry_all(engine);
	watch_hurry_all(engine);
}

void engine_abandon(struct engine_request *request)
{
	if (request->abandon)
		request->abandon(request->work);
}
