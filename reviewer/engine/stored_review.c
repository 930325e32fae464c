#include "reviewer/engine/stored_review.h"

#include "policy/mask.h"
#include "reviewer/engine/kv.h"

static char *copy(const char *text)
{
	return mem_strdup(text ? text : "");
}

static void make_action_key(const struct record *record, char key[HASH_HEX_SIZE])
{
	const json_t *scripts = record->facts.scripts;
	struct buf text = BUF_INIT;

	jsonx_dump_sorted(&text, record->action.json);
	if (scripts)
		jsonx_dump_sorted(&text, scripts);
	for (size_t i = 0; i < json_array_size(record->facts.sends); i++) {
		const char *hash = jsonx_get_text(json_array_get(record->facts.sends, i), "sha256");

		buf_add_text(&text, hash ? hash : "");
	}
	if (record->confined)
		buf_add_text(&text, "confined");
	hash_bytes(text.data, text.len, key);
	buf_release(&text);
}

/*
 * A file's hash would confirm guesses at what its masked or shortened body leaves out. So at any
 * depth, a "sha256" that is not that of the "body" beside it is keyed. Returns how many were.
 */
static size_t key_file_hashes(json_t *value, const struct hash_key *key)
{
	const char *given = jsonx_get_text(value, "sha256"), *body = jsonx_get_text(value, "body"),
		   *name;
	char hash[HASH_HEX_SIZE] = "";
	size_t count = 0, index;
	json_t *item;

	json_array_foreach (value, index, item)
		count += key_file_hashes(item, key);
	json_object_foreach (value, name, item)
		count += key_file_hashes(item, key);
	if (given && body)
		hash_bytes(body, strlen(body), hash);
	if (!given || text_is(given, hash))
		return count;
	hash_bytes(given, strlen(given), hash);
	hash_key_apply(key, hash);
	jsonx_set_text(value, "sha256", hash);
	return count + 1;
}

/* Takes json, and returns it or a copy: masking shares what it leaves alone with the original. */
static json_t *key_evidence(json_t *json, const struct hash_key *key)
{
	json_t *evidence = json_deep_copy(json_object_get(json, "evidence"));

	if (key_file_hashes(evidence, key) > 0) {
		json_t *shared = json;

		json = json_copy(shared);
		json_object_set(json, "evidence", evidence);
		json_decref(shared);
	}
	json_decref(evidence);
	return json;
}

/* The rule in the evidence is the reviewer's own note, which the sender's masked copy lacks. */
static json_t *show(const struct record *record)
{
	if (!json_object_get(record->json, "masked"))
		return json_incref(record->json);
	json_t *shown = record_show(record->json), *evidence = json_object();

	json_object_update(evidence, json_object_get(shown, "evidence"));
	if (json_object_set(evidence, "rule", json_object_get(record->evidence, "rule")) < 0)
		json_object_del(evidence, "rule");
	json_object_set_new(shown, "evidence", evidence);
	return shown;
}

/* Names that tell one thread, turn or command from another must come back from the store whole. */
static int mask_record(struct record *masked, const struct record *record,
		       const struct hash_key *key, struct error *err)
{
	static const char *const names[] = { "id", "thread", "turn", "command_id" };
	json_t *shown = show(record), *json = key_evidence(mask_json(shown), key);
	int rc = 0;

	json_decref(shown);
	for (size_t i = 0; json != record->json && i < COUNT_OF(names); i++)
		jsonx_set_text(json, names[i], jsonx_get_text(record->json, names[i]));
	if (json == record->json || (rc = record_init(masked, json, err)) < 0)
		record_init_like(masked, record, json);
	json_decref(json);
	return rc;
}

int stored_review_init(struct stored_review *stored, const char *tenant, const char *subject,
		       const struct hash_key *key, const struct record *record, struct error *err)
{
	*stored = (struct stored_review){
		.key = { copy(tenant), copy(subject), copy(record->thread) },
		.turn = copy(record->turn),
		.time_ms = clock_wall_ms(),
	};
	if (record->id)
		text_copy(stored->verdict.id, sizeof(stored->verdict.id), record->id);
	else
		verdict_make_id(stored->verdict.id);
	make_action_key(record, stored->action_key);
	hash_key_apply(key, stored->action_key);
	return mask_record(&stored->record, record, key, err);
}

int stored_review_init_row(struct stored_review *stored, const json_t *row, struct error *err)
{
	const char *action_key = jsonx_get_text(row, "action_key");
	json_t *tries = json_object_get(row, "tries");

	*stored = (struct stored_review){
		.key = { copy(jsonx_get_text(row, "tenant")), copy(jsonx_get_text(row, "subject")),
			 copy(jsonx_get_text(row, "thread")) },
		.turn = copy(jsonx_get_text(row, "turn")),
		.time_ms = jsonx_get_int(row, "time_ms"),
		.thread_seq = jsonx_get_int(row, "thread_seq"),
		.expires_ms = jsonx_get_int(row, "expires_ms"),
		.call_log.tries = json_array_size(tries) ? json_incref(tries) : NULL,
	};
	stored->latency_us = (clock_wall_ms() - stored->time_ms) * 1000;
	text_copy(stored->action_key, sizeof(stored->action_key), action_key ? action_key : "");
	if (verdict_from_json(&stored->verdict, row, err) < 0 ||
	    (stored->verdict.status == STATUS_PENDING &&
	     record_init(&stored->record, json_object_get(row, "record"), err) < 0))
		return error_wrap(err, "a stored review is damaged");
	return 0;
}

int stored_review_find(struct stored_review *stored, struct store *store, const char *tenant,
		       const char *id, struct error *err)
{
	json_t *row = NULL;

	stored_review_release(stored);
	if (store_find_review(store, tenant, id, &row, err) < 0)
		return -1;
	if (!row)
		return 0;
	int rc = stored_review_init_row(stored, row, err);
	json_decref(row);
	return rc < 0 ? -1 : 1;
}

void stored_review_release(struct stored_review *stored)
{
	if (!stored->turn)
		return;
	free((char *)stored->key.tenant);
	free((char *)stored->key.subject);
	free((char *)stored->key.thread);
	free(stored->turn);
	record_release(&stored->record);
	json_decref(stored->call_log.tries);
	*stored = (struct stored_review){ 0 };
}

int stored_review_save(const struct stored_review *stored, struct store *store,
		       const char *override_of, struct error *err)
{
	struct store_review review = {
		.key = stored->key,
		.record = &stored->record,
		.verdict = &stored->verdict,
		.action_key = stored->action_key,
		.time_ms = stored->time_ms,
		.latency_us = stored->latency_us,
		.thread_seq = stored->thread_seq,
		.tries = stored->call_log.tries,
		.override_of = override_of,
		.expires_ms = stored->expires_ms,
	};

	return store_put_review(store, &review, err);
}

int stored_review_was_put_to_person(const struct stored_review *stored, struct store *store,
				    struct error *err)
{
	int64_t unanswered =
		kv_get(store, &stored->key, KV_KEY("unanswered", stored->verdict.id), err);

	return unanswered < 0 ? -1 : unanswered || stored->verdict.decider == DECIDER_HUMAN;
}

int stored_review_expire(struct stored_review *stored, struct store *store, struct error *err)
{
	struct verdict *verdict = &stored->verdict;

	if (verdict->status != STATUS_PENDING || stored->expires_ms > clock_wall_ms())
		return 0;
	/* An incomplete verdict has no decider, so it cannot show that a person was asked. */
	if (verdict->decider == DECIDER_HUMAN &&
	    kv_put(store, &stored->key, KV_KEY("unanswered", verdict->id), 1, err) < 0)
		return -1;
	verdict_fail(verdict, verdict->decider == DECIDER_HUMAN
				      ? "nobody answered before the question expired."
				      : "the reviewer that had it stopped.");
	return stored_review_save(stored, store, NULL, err) < 0 ? -1 : 1;
}
