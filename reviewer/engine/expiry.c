/*
 * Once a second: records the pending reviews that nobody finished in time, whichever process
 * opened them, and tries a store that has failed. Loop thread only.
 */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/internal.h"
#include "reviewer/engine/kv.h"

enum { EXPIRY_EVERY_MS = 1000, EXPIRY_MAX_ROWS = 100 };

struct expiry {
	struct engine *engine;
	struct loop_timer timer;
	struct store_job job;
	bool probing;
	struct stored_review *expired;
	size_t count;
};

static void forget(struct expiry *expiry)
{
	for (size_t i = 0; i < expiry->count; i++)
		stored_review_release(&expiry->expired[i]);
	free(expiry->expired);
	expiry->expired = NULL;
	expiry->count = 0;
}

/* Only a write shows that a full disk has room again. */
static int probe(struct store *store, struct error *err)
{
	struct kv_key name = { "probe" };

	return kv_put_number(store, &(struct store_key){ "", "", "" }, &name, clock_wall_ms(), err);
}

static int run(void *arg, struct store *store, struct error *err)
{
	struct expiry *expiry = arg;
	json_t *rows = NULL;
	int rc = 0;

	forget(expiry);
	if ((expiry->probing && probe(store, err) < 0) ||
	    store_find_expired(store, clock_wall_ms(), EXPIRY_MAX_ROWS, &rows, err) < 0)
		return -1;
	expiry->expired = mem_alloc(json_array_size(rows) * sizeof(*expiry->expired));
	while (rc >= 0 && expiry->count < json_array_size(rows)) {
		struct stored_review *stored = &expiry->expired[expiry->count];

		rc = stored_review_init_row(stored, json_array_get(rows, expiry->count++), err);
		if (rc == 0)
			rc = stored_review_expire(stored, store, err);
	}
	json_decref(rows);
	return rc;
}

static void done(void *arg, const struct error *err)
{
	struct expiry *expiry = arg;
	struct engine *engine = expiry->engine;
	bool more = !err && expiry->count == EXPIRY_MAX_ROWS;

	if (err || expiry->probing)
		engine->store_ok = !err;
	for (size_t i = 0; !err && i < expiry->count; i++)
		verdict_wait_announce(engine, &expiry->expired[i]);
	forget(expiry);
	loop_start_timer(engine->loop, &expiry->timer, more ? 0 : EXPIRY_EVERY_MS);
}

static void start(void *arg)
{
	struct expiry *expiry = arg;

	if (expiry->engine->shutting_down)
		return;
	expiry->probing = !expiry->engine->store_ok;
	store_thread_submit(expiry->engine->writer, &expiry->job);
}

struct expiry *expiry_new(struct engine *engine)
{
	struct expiry *expiry = mem_alloc(sizeof(*expiry));

	*expiry = (struct expiry){
		.engine = engine,
		.timer = { .fire = start, .arg = expiry },
		.job = { .run = run, .done = done, .arg = expiry },
	};
	loop_start_timer(engine->loop, &expiry->timer, EXPIRY_EVERY_MS);
	return expiry;
}

void expiry_free(struct expiry *expiry)
{
	loop_stop_timer(expiry->engine->loop, &expiry->timer);
	free(expiry);
}
