#include "reviewer/engine/engine.h"

#include "policy/base/mem.h"
#include "reviewer/engine/review.h"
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
	queue_init(&engine->queue, options->max_active, options->max_queued);
	engine->sweep = sweep_new(engine);
	return engine;
}

void engine_free(struct engine *engine)
{
	if (!engine)
		return;
	sweep_free(engine->sweep);
	clerk_free(engine->clerk);
	queue_release(&engine->queue);
	map_release(&engine->leaders, NULL);
	map_release(&engine->watched, NULL);
	free(engine);
}

struct engine_load engine_load(const struct engine *engine)
{
	return (struct engine_load){ engine->queue.active, engine->queue.waiting,
				     engine->unfinished, engine->store_ok };
}

struct clerk *engine_clerk(struct engine *engine)
{
	return engine->clerk;
}

void engine_hurry(struct engine *engine)
{
	engine->hurried = true;
	review_hurry_all(engine);
	watch_hurry_all(engine);
}

void engine_abandon(struct engine_request *request)
{
	if (request->abandon)
		request->abandon(request->work);
}
