/* Appends entries to a thread, and restarts its reviews if they hold new words of the user's. */
#include "policy/base/mem.h"
#include "policy/entry.h"
#include "policy/mask.h"
#include "reviewer/engine/history.h"
#include "reviewer/engine/model_wait.h"

struct append {
	struct engine *engine;
	struct engine_request *request;
	struct store_key key;
	json_t *entries;
	struct store_job job;
	int64_t words_before, words_after;
};

static int run(void *arg, struct store *store, struct error *err)
{
	struct append *append = arg;
	int64_t last;

	if (store_last_entries(store, &append->key, &last, &append->words_before, err) < 0 ||
	    store_add_entries(store, &append->key, append->entries, err) < 0)
		return -1;
	return store_last_entries(store, &append->key, &last, &append->words_after, err);
}

static void done(void *arg, const struct error *err)
{
	struct append *append = arg;

	if (err)
		append->engine->store_ok = false;
	else if (append->words_after != append->words_before)
		model_wait_restart_thread(append->engine, &append->key);
	engine_reply(append->request, err ? ENGINE_UNAVAILABLE : ENGINE_OK, NULL,
		     err ? err->text : NULL);
	json_decref(append->entries);
	free(append);
}

/* Masked first and shortened after, since half a secret no longer looks like one. */
static json_t *prepare(const json_t *entries)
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

	*append = (struct append){
		.engine = engine,
		.request = request,
		.key = { request->tenant, request->subject, thread },
		.entries = prepare(entries),
		.job = { .run = run, .done = done, .arg = append },
	};
	store_thread_submit(engine->writer, &append->job);
}
