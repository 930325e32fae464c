/* Adding to a thread. */
#include "policy/base/mem.h"
#include "policy/entry.h"
#include "policy/mask.h"
#include "reviewer/engine/history.h"
#include "reviewer/engine/model_wait.h"

struct addition {
	struct engine *engine;
	struct engine_request *request;
	char *thread;
	json_t *entries;
	struct store_job job;
	int64_t words_before, words_after;
};

static struct store_key key_of(const struct addition *addition)
{
	return (struct store_key){ addition->request->tenant, addition->request->subject,
				   addition->thread };
}

static int run(void *arg, struct store *store, struct error *err)
{
	struct addition *addition = arg;
	struct store_key key = key_of(addition);
	int64_t last;

	if (store_last_entries(store, &key, &last, &addition->words_before, err) < 0 ||
	    store_add_entries(store, &key, addition->entries, err) < 0)
		return -1;
	return store_last_entries(store, &key, &last, &addition->words_after, err);
}

static void done(void *arg, const struct error *err)
{
	struct addition *addition = arg;
	struct store_key key = key_of(addition);

	if (err)
		addition->engine->store_ok = false;
	else if (addition->words_after != addition->words_before)
		model_wait_restart_thread(addition->engine, &key);
	addition->engine->unfinished--;
	engine_reply(addition->request, err ? ENGINE_UNAVAILABLE : ENGINE_OK, NULL,
		     err ? err->text : NULL);
	json_decref(addition->entries);
	free(addition->thread);
	free(addition);
}

/* Masked first and shortened after, since half a secret no longer looks like one. */
static json_t *prepare(const json_t *entries)
{
	json_t *prepared = json_array();

	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_copy(json_array_get(entries, i));

		json_object_set_new(entry, "text", mask_json(json_object_get(entry, "text")));
		history_shorten_entry(entry);
		json_array_append_new(prepared, entry);
	}
	return prepared;
}

void engine_add_entries(struct engine *engine, struct engine_request *request, const char *thread,
			json_t *entries)
{
	struct addition *addition = mem_alloc(sizeof(*addition));

	*addition = (struct addition){
		.engine = engine,
		.request = request,
		.thread = mem_strdup(thread),
		.entries = prepare(entries),
		.job = { .run = run, .done = done, .arg = addition },
	};
	request->abandon = NULL;
	engine->unfinished++;
	store_thread_submit(engine->writer, &addition->job);
}
