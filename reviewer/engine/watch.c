#include "reviewer/engine/watch.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"

enum { LOOK_EVERY_MS = 50, FOREVER_MS = INT32_MAX };

struct watch {
	struct engine *engine;
	struct engine_request *request;
	char *name; /* the tenant, a line break and the id */
	const char *id;
	int64_t until_ms;
	bool for_review; /* the caller wants a verdict whatever happens */
	bool saw_model;  /* it was pending, and not yet on a person */
	struct loop_timer timer;
	struct clerk_job job;
	bool looking, stale;
	struct docket docket;
	bool expired;
	LIST_ENTRY(watch) link;
	struct watch *twin; /* the next watch of the same review */
};

static char *name_of(const char *tenant, const char *id)
{
	return mem_printf("%s\n%s", tenant, id);
}

static void unlist(struct watch *watch)
{
	struct engine *engine = watch->engine;
	struct watch *first = map_remove(&engine->watched, watch->name), **link = &first;

	while (*link != watch)
		link = &(*link)->twin;
	*link = watch->twin;
	if (first)
		map_put(&engine->watched, watch->name, first);
	LIST_REMOVE(watch, link);
	engine->watch_count--;
}

static void finish(struct watch *watch, enum engine_result result, const char *detail)
{
	struct verdict *verdict = &watch->docket.verdict;

	unlist(watch);
	if (watch->for_review && result != ENGINE_OK) {
		text_copy(verdict->id, sizeof(verdict->id), watch->id);
		verdict_fail(verdict, "%s", detail);
		result = ENGINE_OK;
	}
	watch->engine->unfinished--;
	state_reply(watch->request, result, verdict, detail);
	docket_release(&watch->docket);
	free(watch->name);
	free(watch);
}

static int look(void *arg, struct store *store, struct error *err)
{
	struct watch *watch = arg;
	int rc = docket_find(&watch->docket, store, watch->request->tenant, watch->id, err);

	if (rc > 0)
		rc = docket_expire(&watch->docket, store, err);
	watch->expired = rc > 0;
	return rc;
}

static void look_again(void *arg)
{
	struct watch *watch = arg;

	watch->looking = true;
	watch->stale = false;
	clerk_submit(watch->engine->clerk, &watch->job);
}

/* The more watches there are, the less often each looks, so that together they stay a small load.
 */
static void rest(struct watch *watch)
{
	int64_t left = watch->until_ms - clock_steady_ms();
	int64_t pause = watch->stale ? 0 : LOOK_EVERY_MS + (int64_t)watch->engine->watch_count;

	docket_release(&watch->docket);
	watch->looking = false;
	loop_start_timer(watch->engine->loop, &watch->timer, pause < left ? pause : left);
}

static void on_looked(void *arg, const struct error *err)
{
	struct watch *watch = arg;
	const struct verdict *verdict = &watch->docket.verdict;
	bool on_person = verdict->decider == DECIDER_HUMAN;

	if (err) {
		watch->engine->store_ok = false;
		finish(watch, ENGINE_UNAVAILABLE, err->text);
		return;
	}
	if (watch->expired)
		watch_announce(watch->engine, &watch->docket);
	if (!state_may_see(watch->request, &watch->docket)) {
		finish(watch, ENGINE_NOT_FOUND, "there is no such review");
	} else if (verdict->status != STATUS_PENDING || watch->until_ms <= clock_steady_ms() ||
		   (on_person && watch->saw_model)) {
		finish(watch, ENGINE_OK, NULL);
	} else {
		watch->saw_model = !on_person && !watch->for_review;
		rest(watch);
	}
}

static void wake(struct watch *watch)
{
	watch->stale = true;
	if (!watch->looking)
		loop_start_timer(watch->engine->loop, &watch->timer, 0);
}

static void stop_waiting(void *arg)
{
	struct watch *watch = arg;

	watch->until_ms = 0;
	wake(watch);
}

static void start(struct engine *engine, struct engine_request *request, const char *id,
		  int64_t wait_ms)
{
	struct watch *watch = mem_alloc(sizeof(*watch));

	*watch = (struct watch){
		.engine = engine,
		.request = request,
		.name = name_of(request->tenant, id),
		.until_ms = engine->hurried ? 0 : clock_steady_ms() + wait_ms,
		.for_review = wait_ms == FOREVER_MS,
		.timer = { .fire = look_again, .arg = watch },
		.job = { .run = look, .done = on_looked, .arg = watch },
	};
	watch->id = watch->name + strlen(request->tenant) + 1;
	watch->twin = map_put(&engine->watched, watch->name, watch);
	LIST_INSERT_HEAD(&engine->watches, watch, link);
	engine->watch_count++;
	engine->unfinished++;
	request->abandon = stop_waiting;
	request->work = watch;
	look_again(watch);
}

void engine_watch(struct engine *engine, struct engine_request *request, const char *id,
		  int64_t wait_ms)
{
	start(engine, request, id, wait_ms < FOREVER_MS ? wait_ms : FOREVER_MS - 1);
}

void watch_until_final(struct engine *engine, struct engine_request *request, const char *id)
{
	start(engine, request, id, FOREVER_MS);
}

void watch_announce(struct engine *engine, const struct docket *docket)
{
	char *name;

	state_observe(engine, docket);
	if (engine->watch_count == 0)
		return;
	name = name_of(docket->key.tenant, docket->verdict.id);
	for (struct watch *watch = map_get(&engine->watched, name); watch; watch = watch->twin)
		wake(watch);
	free(name);
}

void watch_hurry_all(struct engine *engine)
{
	struct watch *watch;

	LIST_FOREACH (watch, &engine->watches, link)
		stop_waiting(watch);
}
