#include "reviewer/engine/sweep.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/note.h"
#include "reviewer/engine/watch.h"

enum { SWEEP_EVERY_MS = 1000, SWEEP_MAX_ROWS = 100 };

struct sweep {
	struct engine *engine;
	struct loop_timer timer;
	struct clerk_job job;
	bool probing;
	struct docket *expired;
	size_t count;
};

static void forget(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->count; i++)
		docket_release(&sweep->expired[i]);
	free(sweep->expired);
	sweep->expired = NULL;
	sweep->count = 0;
}

/* Only a write shows that a full disk has room again. */
static int probe(struct store *store, struct error *err)
{
	struct note_name name = { "probe" };

	return note_put_number(store, &(struct store_key){ "", "", "" }, &name, clock_wall_ms(),
			       err);
}

static int run(void *arg, struct store *store, struct error *err)
{
	struct sweep *sweep = arg;
	json_t *rows = NULL;
	int rc = 0;

	forget(sweep);
	if ((sweep->probing && probe(store, err) < 0) ||
	    store_find_expired(store, clock_wall_ms(), SWEEP_MAX_ROWS, &rows, err) < 0)
		return -1;
	sweep->expired = mem_alloc(json_array_size(rows) * sizeof(*sweep->expired));
	while (rc >= 0 && sweep->count < json_array_size(rows)) {
		struct docket *docket = &sweep->expired[sweep->count];

		rc = docket_init_row(docket, json_array_get(rows, sweep->count++), err);
		if (rc == 0)
			rc = docket_expire(docket, store, err);
	}
	json_decref(rows);
	return rc;
}

static void done(void *arg, const struct error *err)
{
	struct sweep *sweep = arg;
	struct engine *engine = sweep->engine;
	bool more = !err && sweep->count == SWEEP_MAX_ROWS;

	if (err || sweep->probing)
		engine->store_ok = !err;
	for (size_t i = 0; !err && i < sweep->count; i++)
		watch_announce(engine, &sweep->expired[i]);
	forget(sweep);
	engine->unfinished--;
	loop_start_timer(engine->loop, &sweep->timer, more ? 0 : SWEEP_EVERY_MS);
}

static void start(void *arg)
{
	struct sweep *sweep = arg;

	if (sweep->engine->hurried)
		return;
	sweep->probing = !sweep->engine->store_ok;
	sweep->engine->unfinished++;
	clerk_submit(sweep->engine->clerk, &sweep->job);
}

struct sweep *sweep_new(struct engine *engine)
{
	struct sweep *sweep = mem_alloc(sizeof(*sweep));

	*sweep = (struct sweep){
		.engine = engine,
		.timer = { .fire = start, .arg = sweep },
		.job = { .run = run, .done = done, .arg = sweep },
	};
	loop_start_timer(engine->loop, &sweep->timer, SWEEP_EVERY_MS);
	return sweep;
}

void sweep_free(struct sweep *sweep)
{
	loop_stop_timer(sweep->engine->loop, &sweep->timer);
	free(sweep);
}
