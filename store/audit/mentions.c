#include "store/audit/mentions.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "store/row.h"

#include <inttypes.h>

#define POLICY_PREFIX "sha256:"

enum { MOST_SEEN = 16384 };

static void forget_unchecked(struct mentions *mentions)
{
	for (; mentions->count > 0; mentions->count--) {
		free(mentions->unchecked[mentions->count - 1].review);
		free(mentions->unchecked[mentions->count - 1].tenant);
	}
}

void mentions_release(struct mentions *mentions)
{
	forget_unchecked(mentions);
	free(mentions->unchecked);
	map_release(&mentions->seen, NULL);
	buf_release(&mentions->scratch);
}

static void add(struct mentions *mentions, const struct db_value *row, const struct text_name *text)
{
	struct buf *key = &mentions->scratch;

	buf_set_len(key, 0);
	buf_printf(key, "%" PRId64 " %s %s", text->id, text->hash, row[ROW_TENANT].text);
	if (map_put(&mentions->seen, key->data, mentions))
		return;
	mentions->unchecked = mem_grow(mentions->unchecked, mentions->count, &mentions->capacity,
				       sizeof(*mentions->unchecked));
	mentions->unchecked[mentions->count++] =
		(struct mention){ *text, row[ROW_SEQ].number,
				  mem_strdup(row[ROW_ID].text ? row[ROW_ID].text : ""),
				  mem_strdup(row[ROW_TENANT].text) };
}

void mentions_add(struct mentions *mentions, const struct db_value *row)
{
	const char *context = row[ROW_CONTEXT].text, *policy = row[ROW_POLICY].text;
	struct text_name text = { 0 };

	if (policy && text_starts(policy, POLICY_PREFIX) && !text_is(policy, mentions->policy)) {
		text_copy(mentions->policy, sizeof(mentions->policy), policy);
		text_copy(text.hash, sizeof(text.hash), policy + strlen(POLICY_PREFIX));
		add(mentions, row, &text);
	}
	if (texts_name_run(row, &text))
		add(mentions, row, &text);
	while (texts_read_line(&context, &text))
		add(mentions, row, &text);
}

/* As texts_read(). */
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
		int found = mention->text.id
				    ? texts_read(store, mention->tenant, &mention->text, out, err)
				    : read_policy(store, mention->text.hash, out, err);

		if (found <= 0) {
			*bad = mention;
			return found;
		}
	}
	forget_unchecked(mentions);
	if (mentions->seen.count > MOST_SEEN)
		map_release(&mentions->seen, NULL);
	*bad = NULL;
	return 0;
}
