#include "reviewer/engine/engine.h"

#include "policy/mask.h"
#include "reviewer/engine/prompt.h"

int engine_start(struct engine *engine, const char *db, struct error *err)
{
	engine->writer = store_thread_new(engine->loop, db, STORE_WRITE, err);
	if (!engine->writer)
		return -1;
	engine->store_ok = true;
	expiry_start(engine);
	return 0;
}

static void free_queue(void *queue)
{
	queue_release(queue);
	free(queue);
}

void engine_release(struct engine *engine)
{
	loop_stop_timer(engine->loop, &engine->expiry.timer);
	store_thread_free(engine->writer);
	map_release(&engine->queues, free_queue);
	map_release(&engine->leaders, NULL);
	map_release(&engine->verdict_waits, NULL);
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
	struct engine_load load = { 0 };

	map_each(&engine->queues, add_load, &load);
	return load;
}

bool engine_busy(const struct engine *engine)
{
	return store_thread_busy(engine->writer) || !LIST_EMPTY(&engine->at_model) ||
	       engine->verdict_wait_count;
}

void engine_shut_down(struct engine *engine)
{
	engine->shutting_down = true;
	review_end_waits(engine);
	verdict_wait_end_all(engine);
}

void engine_abandon(struct engine_request *request)
{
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

/* Appends entries to a thread, and restarts its reviews if they hold new words of the user's. */
struct append {
	struct engine *engine;
	struct engine_request *request;
	struct store_key key;
	json_t *entries;
	struct store_job job;
	int added_words;
};

static int run_append(void *arg, struct store *store, struct error *err)
{
	struct append *append = arg;

	append->added_words = store_add_entries(store, &append->key, append->entries, err);
	return append->added_words;
}

static void on_appended(void *arg, const struct error *err)
{
	struct append *append = arg;

	if (err)
		append->engine->store_ok = false;
	else if (append->added_words)
		review_restart_thread(append->engine, &append->key);
	engine_reply(append->request, err ? ENGINE_UNAVAILABLE : ENGINE_OK, NULL,
		     err ? err->text : NULL);
	json_decref(append->entries);
	free(append);
}

/* Masked first and shortened after, since half a secret no longer looks like one. */
static json_t *prepare_entries(const json_t *entries)
{
	json_t *prepared = json_array();

	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *masked = mask_json(json_array_get(entries, i));
		json_t *entry = json_copy(json_array_get(entries, i));

		json_object_set(entry, "text", json_object_get(masked, "text"));
		json_decref(masked);
		history_shorten_entry(entry);
		json_array_append_new(prepared, entry);
	}
	return prepared;
}

void engine_add_entries(struct engine *engine, struct engine_request *request, const char *thread,
			json_t *entries)
{
	struct append *append = mem_alloc(sizeof(*append));

	if (request->policy->config->mask_patterns.count)
		known_secrets_mask_entries(request->policy->secrets, entries);
	*append = (struct append){
		.engine = engine,
		.request = request,
		.key = { request->tenant, request->subject, thread },
		.entries = prepare_entries(entries),
		.job = { .run = run_append, .done = on_appended, .arg = append },
	};
	store_thread_submit(engine->writer, &append->job);
}
