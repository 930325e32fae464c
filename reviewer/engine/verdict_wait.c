/*
 * Waiting for a pending review. A change made in this process ends the wait at once; one made
 * elsewhere, by another replica or a command, is found by polling. Loop thread only.
 */
#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/engine/internal.h"

enum { POLL_EVERY_MS = 50, FOREVER_MS = INT32_MAX };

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
	LIST_ENTRY(verdict_wait) link;
	struct verdict_wait *next_alike; /* the next wait of the same review */
};

static char *name_of(const char *tenant, const char *id)
{
	return mem_printf("%s\n%s", tenant, id);
}

static void unlist(struct verdict_wait *wait)
{
	struct engine *engine = wait->engine;
	struct verdict_wait *first = map_remove(&engine->waits_by_review, wait->name),
			    **link = &first;

	while (*link != wait)
		link = &(*link)->next_alike;
	*link = wait->next_alike;
	if (first)
		map_put(&engine->waits_by_review, wait->name, first);
	LIST_REMOVE(wait, link);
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

static void start(struct engine *engine, struct engine_request *request, const char *id,
		  int64_t wait_ms)
{
	struct verdict_wait *wait = mem_alloc(sizeof(*wait));

	*wait = (struct verdict_wait){
		.engine = engine,
		.request = request,
		.name = name_of(request->tenant, id),
		.until_ms = engine->shutting_down ? 0 : clock_steady_ms() + wait_ms,
		.for_review = wait_ms == FOREVER_MS,
		.timer = { .fire = start_poll, .arg = wait },
		.job = { .run = poll_store, .done = on_polled, .arg = wait },
	};
	wait->id = wait->name + strlen(request->tenant) + 1;
	wait->next_alike = map_put(&engine->waits_by_review, wait->name, wait);
	LIST_INSERT_HEAD(&engine->verdict_waits, wait, link);
	engine->verdict_wait_count++;
	request->abandon = stop_waiting;
	request->work = wait;
	start_poll(wait);
}

void engine_get_verdict(struct engine *engine, struct engine_request *request, const char *id,
			int64_t wait_ms)
{
	start(engine, request, id, wait_ms < FOREVER_MS ? wait_ms : FOREVER_MS - 1);
}

void verdict_wait_until_final(struct engine *engine, struct engine_request *request, const char *id)
{
	start(engine, request, id, FOREVER_MS);
}

void verdict_wait_announce(struct engine *engine, const struct stored_review *stored)
{
	char *name;

	engine->options.observe(engine->options.arg, stored);
	if (engine->verdict_wait_count == 0)
		return;
	name = name_of(stored->key.tenant, stored->verdict.id);
	for (struct verdict_wait *wait = map_get(&engine->waits_by_review, name); wait;
	     wait = wait->next_alike)
		wake(wait);
	free(name);
}

void verdict_wait_end_all(struct engine *engine)
{
	struct verdict_wait *wait;

	LIST_FOREACH (wait, &engine->verdict_waits, link)
		stop_waiting(wait);
}
