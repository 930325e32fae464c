#include "reviewer/engine/cache.h"

#include "policy/base/text.h"
#include "policy/entry.h"
#include "policy/reuse.h"

static void hash_json(struct hash *hash, const json_t *value)
{
	struct buf text = BUF_INIT;

	if (value)
		doc_dump_sorted(&text, value);
	hash_add_field(hash, text.data);
	buf_release(&text);
}

/* With the entry before each, since "yes" to one question is not "yes" to another. */
static void hash_words(struct hash *hash, const json_t *context)
{
	for (size_t i = 0; i < json_array_size(context); i++) {
		const json_t *entry = json_array_get(context, i);
		const json_t *before = i ? json_array_get(context, i - 1) : NULL;

		if (!entry_is_words(entry_role(entry)))
			continue;
		hash_add_field(hash, doc_get_text(before, "text"));
		hash_add_field(hash, doc_get_text(entry, "role"));
		hash_add_field(hash, doc_get_text(entry, "text"));
	}
}

void cache_key_init(struct cache_key *key, const struct policy *policy, const char *policy_hash,
		    const struct record *record)
{
	bool flags[] = { record->shadow, record->confined };
	struct hash hash;

	*key = (struct cache_key){ 0 };
	if (!record->thread || record->action.kind == ACTION_TERMINAL_INPUT ||
	    record->ask == ASK_PERSON)
		return;
	key->usable = true;
	hash_init(&hash);
	hash_add_field(&hash, policy_hash);
	hash_add_field(&hash, record->turn);
	hash_add(&hash, flags, sizeof(flags));
	hash_json(&hash, record->workspace);
	hash_words(&hash, record->context);
	hash_finish(&hash, key->scope);

	hash_init(&hash);
	hash_json(&hash, record->action.json);
	hash_json(&hash, record->evidence);
	hash_finish(&hash, key->exact);
	reuse_keys(policy, record, &key->parts);
}

void cache_key_release(struct cache_key *key)
{
	strlist_release(&key->parts);
}

static struct note_name name_of(const struct cache_slot *slot, const char *kind, const char *what)
{
	const struct store_key *owner = slot->owner;
	char words[24];

	snprintf(words, sizeof(words), "%lld", (long long)slot->words_seq);
	return note_name(kind, (const char *[]){ owner->tenant, owner->subject, owner->thread,
						 slot->key->scope, words, what, NULL });
}

struct note_name cache_slot_name(const struct cache_slot *slot)
{
	return name_of(slot, "verdict", slot->key->exact);
}

void cache_repeat(struct verdict *verdict, const struct verdict *earlier)
{
	verdict->risk = earlier->risk;
	verdict->authorization = earlier->authorization;
	text_copy(verdict->model, sizeof(verdict->model), earlier->model);
	verdict_decide(verdict, earlier->outcome, DECIDER_CACHE, earlier->reason);
}

static int read_verdict(struct store *store, const struct cache_slot *slot, struct note_name name,
			struct verdict *verdict, struct error *err)
{
	struct buf text = BUF_INIT;
	json_t *json = NULL;
	int rc = store_get_note(store, slot->owner, name.text, &text, err);

	if (rc > 0 && text.len == 0)
		rc = 0;
	if (rc > 0 && (!(json = doc_parse(text.data, text.len, err)) ||
		       verdict_from_json(verdict, json, err) < 0))
		rc = -1;
	json_decref(json);
	buf_release(&text);
	return rc;
}

int cache_find(struct store *store, const struct cache_slot *slot, struct verdict *verdict,
	       struct error *err)
{
	const struct strlist *parts = &slot->key->parts;
	struct verdict earlier;
	int found;

	if (!slot->key->usable)
		return 0;
	found = read_verdict(store, slot, cache_slot_name(slot), &earlier, err);
	if (found == 0) {
		for (size_t i = 0; i < parts->count && (i == 0 || found > 0); i++)
			found = read_verdict(store, slot, name_of(slot, "part", parts->items[i]),
					     &earlier, err);
	}
	if (found > 0)
		cache_repeat(verdict, &earlier);
	return found;
}

int cache_keep(struct store *store, const struct cache_slot *slot, const struct verdict *verdict,
	       struct error *err)
{
	const struct strlist *parts = &slot->key->parts;
	bool allowed = verdict_allows(verdict);
	struct buf text = BUF_INIT;
	json_t *json;
	int rc;

	if (!slot->key->usable || (allowed && verdict->risk != RISK_LOW))
		return 0;
	json = verdict_to_json(verdict);
	doc_dump(&text, json);
	rc = store_put_note(store, slot->owner, cache_slot_name(slot).text, text.data, err);
	/* A denial withdraws the cover of its parts: which of them was at fault is not known. */
	for (size_t i = 0; rc == 0 && i < parts->count; i++)
		rc = store_put_note(store, slot->owner, name_of(slot, "part", parts->items[i]).text,
				    allowed ? text.data : "", err);
	json_decref(json);
	buf_release(&text);
	return rc;
}

int cache_forget(struct store *store, const struct cache_slot *slot, struct error *err)
{
	if (!slot->key->usable)
		return 0;
	return store_put_note(store, slot->owner, cache_slot_name(slot).text, "", err);
}
