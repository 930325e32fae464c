#include "reviewer/engine/kv.h"

struct kv_key kv_key(const char *kind, const char *const *about)
{
	struct kv_key name;
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	for (; *about; about++)
		hash_add_field(&hash, *about);
	hash_finish(&hash, hex);
	snprintf(name.text, sizeof(name.text), "%.14s:%s", kind, hex);
	return name;
}

int64_t kv_get(struct store *store, const struct store_key *owner, struct kv_key key,
	       struct error *err)
{
	struct buf text = BUF_INIT;
	int64_t value = 0;
	int rc = store_get_note(store, owner, key.text, &text, err);

	if (rc > 0)
		rc = text_to_int(buf_text(&text), 0, INT64_MAX, &value, err);
	buf_release(&text);
	return rc < 0 ? -1 : value;
}

int kv_put(struct store *store, const struct store_key *owner, struct kv_key key, int64_t value,
	   struct error *err)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", (long long)value);
	return store_put_note(store, owner, key.text, text, err);
}
