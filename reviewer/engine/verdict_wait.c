/*
 * Pending reviews: waiting for one, and expiry. A change made in this process ends the wait at
 * once; one made elsewhere, by another replica or a command, is found by polling. Loop thread only.
 */
#include "reviewer/engine/engine.h"
#include "reviewer/engine/kv.h"

enum { POLL_EVERY_MS = 50 };

struct verdict_wait {
	struct engine *engine;
	struct engine_request *request;
	char *name; /* the tenant, a line break and the id */
	const char *id;
	int64_t until_ms;
	bool for_review; /* the caller wants a verdict whatever happens */
	bool saw_model;  /* it was pending, and not yet on a person */
	struct loop_timer timer;
	struct store_job job;
	bool polling, stale;
	struct stored_review stored;
	bool expired;
	struct verdict_wait *next_alike; /* the next wait of the same review */
};

static char *name_of(const char *tenant, const char *id)
{
	return mem_printf("%s\n%s", tenant, id);
}

static void unlist(struct verdict_wait *wait)
{
	struct engine *engine = wait->engine;
	struct verdict_wait *first = map_remove(&engine->verdict_waits, wait->name),
			    **link = &first;

	while (*link != wait)
		link = &(*link)->next_alike;
	*link = wait->next_alike;
	if (first)
		map_put(&engine->verdict_waits, wait->name, first);
	engine->verdict_wait_count--;
}

static void finish(struct verdict_wait *wait, enum engine_result result, const char *detail)
{
	struct verdict *verdict = &wait->stored.verdict;

	unlist(wait);
	if (wait->for_review && result != ENGINE_OK) {
		text_copy(verdict->id, sizeof(verdict->id), wait->id);
		verdict_fail(verdict, "%s", detail);
		result = ENGINE_OK;
	}
	wait->request->pending = &wait->stored.record;
	engine_reply(wait->request, result, verdict, detail);
	stored_review_release(&wait->stored);
	free(wait->name);
	free(wait);
}

static int poll_store(void *arg, struct store *store, struct error *err)
{
	struct verdict_wait *wait = arg;
	int rc = stored_review_find(&wait->stored, store, wait->request->tenant, wait->id, err);

	if (rc > 0)
		rc = stored_review_expire(&wait->stored, store, err);
	wait->expired = rc > 0;
	return rc;
}

static void start_poll(void *arg)
{
	struct verdict_wait *wait = arg;

	wait->polling = true;
	wait->stale = false;
	store_thread_submit(wait->engine->writer, &wait->job);
}

/* Each polls less often the more there are, which bounds the load on the store. */
static void schedule_poll(struct verdict_wait *wait)
{
	int64_t left = wait->until_ms - clock_steady_ms();
	int64_t pause = wait->stale ? 0 : POLL_EVERY_MS + (int64_t)wait->engine->verdict_wait_count;

	stored_review_release(&wait->stored);
	wait->polling = false;
	loop_start_timer(wait->engine->loop, &wait->timer, pause < left ? pause : left);
}

static void on_polled(void *arg, const struct error *err)
{
	struct verdict_wait *wait = arg;
	const struct verdict *verdict = &wait->stored.verdict;
	bool on_person = verdict->decider == DECIDER_HUMAN;

	if (err) {
		wait->engine->store_ok = false;
		finish(wait, ENGINE_UNAVAILABLE, err->text);
		return;
	}
	if (wait->expired)
		verdict_wait_announce(wait->engine, &wait->stored);
	if (!engine_may_see(wait->request, &wait->stored)) {
		finish(wait, ENGINE_NOT_FOUND, "there is no such review");
	} else if (verdict->status != STATUS_PENDING || wait->until_ms <= clock_steady_ms() ||
		   (on_person && wait->saw_model)) {
		finish(wait, ENGINE_OK, NULL);
	} else {
		wait->saw_model = !on_person && !wait->for_review;
		schedule_poll(wait);
	}
}

static void wake(struct verdict_wait *wait)
{
	wait->stale = true;
	if (!wait->polling)
		loop_start_timer(wait->engine->loop, &wait->timer, 0);
}

static void stop_waiting(void *arg)
{
	struct verdict_wait *wait = arg;

	wait->until_ms = 0;
	wake(wait);
}

void engine_get_verdict(struct engine *engine, struct engine_request *request, const char *id,
			int64_t wait_ms)
{
	struct verdict_wait *wait = mem_alloc(sizeof(*wait));

	*wait = (struct verdict_wait){
		.engine = engine,
		.request = request,
		.name = name_of(request->tenant, id),
		.until_ms = engine->shutting_down ? 0 : clock_steady_ms() + wait_ms,
		.for_review = wait_ms == ENGINE_UNTIL_FINAL,
		.timer = { .fire = start_poll, .arg = wait },
		.job = { .run = poll_store, .done = on_polled, .arg = wait },
	};
	wait->id = wait->name + strlen(request->tenant) + 1;
	wait->next_alike = map_put(&engine->verdict_waits, wait->name, wait);
	engine->verdict_wait_count++;
	request->abandon = stop_waiting;
	request->work = wait;
	start_poll(wait);
}

void verdict_wait_announce(struct engine *engine, const struct stored_review *stored)
{
	engine->observe(engine->arg, stored);
	if (engine->verdict_wait_count == 0)
		return;
	char *name = name_of(stored->key.tenant, stored->verdict.id);
	for (struct verdict_wait *wait = map_get(&engine->verdict_waits, name); wait;
	     wait = wait->next_alike)
		wake(wait);
	free(name);
}

static void stop_all_alike(const char *name, void *first, void *arg)
{
	(void)name;
	(void)arg;
	for (struct verdict_wait *wait = first; wait; wait = wait->next_alike)
		stop_waiting(wait);
}

void verdict_wait_end_all(struct engine *engine)
{
	map_each(&engine->verdict_waits, stop_all_alike, NULL);
}

enum { EXPIRY_EVERY_MS = 1000, EXPIRY_MAX_ROWS = 100 };

static void forget_expired(struct expiry *expiry)
{
	for (size_t i = 0; i < expiry->count; i++)
		stored_review_release(&expiry->expired[i]);
	free(expiry->expired);
	expiry->expired = NULL;
	expiry->count = 0;
}

/*
 * Once a second: records the pending reviews that nobody finished in time, whichever process
 * opened them, and tries a store that has failed.
 */
static int expire_due(void *arg, struct store *store, struct error *err)
{
	struct expiry *expiry = &((struct engine *)arg)->expiry;
	const struct store_key nobody = { "", "", "" };
	json_t *rows = NULL;
	int rc = 0;

	forget_expired(expiry);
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

static void on_expired(void *arg, const struct error *err)
{
	struct engine *engine = arg;
	struct expiry *expiry = &engine->expiry;
	bool more = !err && expiry->count == EXPIRY_MAX_ROWS;

	if (err || expiry->probing)
		engine->store_ok = !err;
	for (size_t i = 0; !err && i < expiry->count; i++)
		verdict_wait_announce(engine, &expiry->expired[i]);
	forget_expired(expiry);
	loop_start_timer(engine->loop, &expiry->timer, more ? 0 : EXPIRY_EVERY_MS);
}

static void start_expiry(void *arg)
{
	struct engine *engine = arg;

	if (engine->shutting_down)
		return;
	engine->expiry.probing = !engine->store_ok;
	store_thread_submit(engine->writer, &engine->expiry.job);
}

void expiry_start(struct engine *engine)
{
	engine->expiry.timer = (struct loop_timer){ .fire = start_expiry, .arg = engine };
	engine->expiry.job =
		(struct store_job){ .run = expire_due, .done = on_expired, .arg = engine };
	loop_start_timer(engine->loop, &engine->expiry.timer, EXPIRY_EVERY_MS);
}
