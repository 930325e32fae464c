#include "policy/entry.h"
#include "policy/rules/judge.h"
#include "reviewer/engine/kv.h"

/* With the entry before each, since "yes" to one question is not "yes" to another. */
static void hash_words(struct hash *hash, const json_t *context)
{
	for (size_t i = 0; i < json_array_size(context); i++) {
		const json_t *entry = json_array_get(context, i);
		const json_t *before = i ? json_array_get(context, i - 1) : NULL;

		if (!entry_is_words(entry_role(entry)))
			continue;
		hash_add_field(hash, jsonx_get_text(before, "text"));
		hash_add_field(hash, jsonx_get_text(entry, "role"));
		hash_add_field(hash, jsonx_get_text(entry, "text"));
	}
}

void cache_key_init(struct cache_key *key, const struct policy *policy, const char *policy_hash,
		    const struct hash_key *hash_key, const struct record *record)
{
	bool flags[] = { record->shadow, record->confined };
	struct hash hash;

	if (!record->thread || record->action.kind == ACTION_TERMINAL_INPUT ||
	    record->ask == ASK_PERSON)
		return;
	key->usable = true;
	hash_init(&hash);
	hash_add_field(&hash, policy_hash);
	hash_add_field(&hash, record->turn);
	hash_add(&hash, flags, sizeof(flags));
	jsonx_hash(&hash, record->workspace);
	jsonx_hash(&hash, record->privileges);
	hash_words(&hash, record->context);
	hash_finish(&hash, key->scope);
	/* Every stored key that has exact or a part in it has the scope too. */
	hash_key_apply(hash_key, key->scope);

	hash_init(&hash);
	jsonx_hash(&hash, record->action.json);
	jsonx_hash(&hash, record->evidence);
	hash_finish(&hash, key->exact);
	key->reuses_allows = !record->facts.agent_asks && reuse_keys(policy, record, &key->parts);
}

static struct kv_key name_of(const struct cache_key *key, const char *kind, const char *what)
{
	const struct store_key *owner = &key->stored->key;
	char words[24];

	snprintf(words, sizeof(words), "%lld", (long long)key->words_seq);
	return KV_KEY(kind, owner->tenant, owner->subject, owner->thread, key->scope, words, what);
}

struct kv_key cache_key_name(const struct cache_key *key)
{
	return name_of(key, "verdict", key->exact);
}

/* A person answers a stored row, so this is named by what the stored review holds. */
static struct kv_key refusal_name(const struct stored_review *stored, int64_t words_seq)
{
	char words[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	hash_add(&hash, &words_seq, sizeof(words_seq));
	hash_words(&hash, stored->record.context);
	hash_finish(&hash, words);
	return KV_KEY("refusal", stored->turn, words, stored->action_key);
}

void cache_repeat(struct verdict *verdict, const struct verdict *earlier)
{
	verdict->risk = earlier->risk;
	verdict->authorization = earlier->authorization;
	text_copy(verdict->model, sizeof(verdict->model), earlier->model);
	verdict_decide(verdict, earlier->outcome, DECIDER_CACHE, earlier->reason);
}

static int read_verdict(struct store *store, const struct cache_key *key, struct kv_key name,
			struct verdict *verdict, struct error *err)
{
	struct buf text = BUF_INIT;
	json_t *json = NULL;
	int rc = store_get_note(store, &key->stored->key, name.text, &text, err);

	if (rc > 0 && text.len == 0)
		rc = 0;
	if (rc > 0 && (!(json = jsonx_parse(text.data, text.len, err)) ||
		       verdict_from_json(verdict, json, err) < 0))
		rc = -1;
	json_decref(json);
	buf_release(&text);
	return rc;
}

/* With no verdict, it stores an empty value. */
static int write_verdict(struct store *store, const struct stored_review *stored,
			 struct kv_key name, const struct verdict *verdict, struct error *err)
{
	json_t *json = verdict ? verdict_to_json(verdict) : NULL;
	struct buf text = BUF_INIT;

	if (json)
		jsonx_dump(&text, json);
	int rc = store_put_note(store, &stored->key, name.text, buf_text(&text), err);
	json_decref(json);
	buf_release(&text);
	return rc;
}

int cache_find(struct store *store, const struct cache_key *key, struct verdict *verdict,
	       struct error *err)
{
	const struct strlist *parts = &key->parts;

	if (!key->usable)
		return 0;
	int found =
		read_verdict(store, key, refusal_name(key->stored, key->words_seq), verdict, err);
	if (found == 0)
		found = read_verdict(store, key, cache_key_name(key), verdict, err);
	if (found > 0 && verdict_allows(verdict) && !key->reuses_allows)
		return 0;
	if (found != 0 || !key->reuses_allows)
		return found;
	for (size_t i = 0; i < parts->count && (i == 0 || found > 0); i++)
		found = read_verdict(store, key, name_of(key, "part", parts->items[i]), verdict,
				     err);
	return found;
}

/*
 * A denial shows that these arguments can matter, though not which part's. So each part
 * gets an empty value, which no later allow overwrites.
 */
static int keep_part(struct store *store, const struct cache_key *key, const char *part,
		     const struct verdict *verdict, struct error *err)
{
	struct kv_key name = name_of(key, "part", part);
	struct buf text = BUF_INIT;

	if (!verdict_allows(verdict))
		return write_verdict(store, key->stored, name, NULL, err);
	int known = store_get_note(store, &key->stored->key, name.text, &text, err);
	buf_release(&text);
	return known ? known : write_verdict(store, key->stored, name, verdict, err);
}

int cache_keep(struct store *store, const struct cache_key *key, const struct verdict *verdict,
	       struct error *err)
{
	if (!key->usable ||
	    (verdict_allows(verdict) && (verdict->risk != RISK_LOW || !key->reuses_allows)))
		return 0;
	for (size_t i = 0; i < key->parts.count; i++)
		if (keep_part(store, key, key->parts.items[i], verdict, err) < 0)
			return -1;
	return write_verdict(store, key->stored, cache_key_name(key), verdict, err);
}

int cache_keep_refusal(struct store *store, const struct stored_review *stored, struct error *err)
{
	int64_t last_seq, words_seq;

	if (!stored->key.thread[0] || stored->record.shadow)
		return 0;
	if (store_last_entries(store, &stored->key, &last_seq, &words_seq, err) < 0)
		return -1;
	return write_verdict(store, stored, refusal_name(stored, words_seq), &stored->verdict, err);
}

int cache_forget(struct store *store, const struct cache_key *key, struct error *err)
{
	const struct stored_review *stored = key->stored;

	if (!key->usable)
		return 0;
	if (write_verdict(store, stored, refusal_name(stored, key->words_seq), NULL, err) < 0)
		return -1;
	return write_verdict(store, stored, cache_key_name(key), NULL, err);
}
