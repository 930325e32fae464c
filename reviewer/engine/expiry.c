/*
 * Once a second: records the pending reviews that nobody finished in time, whichever process
 * opened them, and tries a store that has failed. Loop thread only.
 */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/internal.h"
#include "reviewer/engine/kv.h"

enum { EXPIRY_EVERY_MS = 1000, EXPIRY_MAX_ROWS = 100 };

static void forget(struct expiry *expiry)
{
	for (size_t i = 0; i < expiry->count; i++)
		stored_review_release(&expiry->expired[i]);
	free(expiry->expired);
	expiry->expired = NULL;
	expiry->count = 0;
}

static int run(void *arg, struct store *store, struct error *err)
{
	struct expiry *expiry = &((struct engine *)arg)->expiry;
	const struct store_key nobody = { "", "", "" };
	json_t *rows = NULL;
	int rc = 0;

	forget(expiry);
	/* Only a write shows that a full disk has room again. */
	if ((expiry->probing &&
	     kv_put(store, &nobody, (struct kv_key){ "probe" }, clock_wall_ms(), err) < 0) ||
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
	struct engine *engine = arg;
	struct expiry *expiry = &engine->expiry;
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
	struct engine *engine = arg;

	if (engine->shutting_down)
		return;
	engine->expiry.probing = !engine->store_ok;
	store_thread_submit(engine->writer, &engine->expiry.job);
}

void expiry_start(struct engine *engine)
{
	engine->expiry.timer = (struct loop_timer){ .fire = start, .arg = engine };
	engine->expiry.job = (struct store_job){ .run = run, .done = done, .arg = engine };
	loop_start_timer(engine->loop, &engine->expiry.timer, EXPIRY_EVERY_MS);
}
