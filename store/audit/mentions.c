#include "store/audit/mentions.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "store/row.h"

#define POLICY_PREFIX "sha256:"

enum { PLACES = 8191 };

static void forget_unchecked(struct mentions *mentions)
{
	for (; mentions->count > 0; mentions->count--)
		free(mentions->unchecked[mentions->count - 1].review);
}

void mentions_release(struct mentions *mentions)
{
	forget_unchecked(mentions);
	free(mentions->unchecked);
	free(mentions->seen);
	buf_release(&mentions->scratch);
}

static void add(struct mentions *mentions, const struct mention *mention, const char *review)
{
	struct mention *seen;
	uint64_t place;

	memcpy(&place, mention->text.hash, sizeof(place));
	seen = &mentions->seen[(place + (uintptr_t)mention->tenant) % PLACES];
	if (seen->tenant == mention->tenant && seen->text.id == mention->text.id &&
	    text_is(seen->text.hash, mention->text.hash))
		return;
	*seen = *mention;
	mentions->unchecked = mem_grow(mentions->unchecked, mentions->count, &mentions->capacity,
				       sizeof(*mention));
	mentions->unchecked[mentions->count] = *mention;
	mentions->unchecked[mentions->count++].review = mem_strdup(review ? review : "");
}

void mentions_add(struct mentions *mentions, const char *tenant, const struct db_value *row)
{
	const char *context = row[ROW_CONTEXT].text, *policy = row[ROW_POLICY].text;
	struct mention mention = { .seq = row[ROW_SEQ].number, .tenant = tenant };

	if (!mentions->seen)
		mentions->seen = mem_alloc(PLACES * sizeof(mention));
	if (policy && text_starts(policy, POLICY_PREFIX)) {
		text_copy(mention.text.hash, HASH_HEX_SIZE, policy + strlen(POLICY_PREFIX));
		add(mentions, &mention, row[ROW_ID].text);
	}
	if (shared_text_run_ref(row, &mention.text))
		add(mentions, &mention, row[ROW_ID].text);
	while (shared_text_parse_ref(&context, &mention.text))
		add(mentions, &mention, row[ROW_ID].text);
}

/* As shared_text_read(). */
static int read_policy(struct store *store, const char *wanted, struct buf *out, struct error *err)
{
	static const char sql[] =
		"SELECT document FROM policies WHERE hash = '" POLICY_PREFIX "' || $1";
	char hash[HASH_HEX_SIZE];

	buf_set_len(out, 0);
	if (db_get_text(store->db, DB_SQL(sql, db_text(wanted)), out, err) < 0)
		return -1;
	hash_bytes(out->data, out->len, hash);
	return text_is(hash, wanted);
}

int mentions_check(struct mentions *mentions, struct store *store, const struct mention **bad,
		   struct error *err)
{
	struct buf *out = &mentions->scratch;

	for (size_t i = 0; i < mentions->count; i++) {
		const struct mention *mention = &mentions->unchecked[i];
		int found = mention->text.id ? shared_text_read(store, mention->tenant,
								&mention->text, out, err)
					     : read_policy(store, mention->text.hash, out, err);

		if (found <= 0) {
			*bad = mention;
			return found;
		}
	}
	forget_unchecked(mentions);
	*bad = NULL;
	return 0;
}
