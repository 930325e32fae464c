#include "sandbox/asker/backlog.h"

#include "policy/entry.h"
#include "policy/mask/known_secrets.h"
#include "sandbox/asker/reviewer_client.h"

/* Beyond this, waiting entries are sent; if that fails, only what the user said is kept. */
enum { BACKLOG_MAX_BYTES = 1 << 20, ENTRY_OVERHEAD_BYTES = 256 };

void backlog_init(struct backlog *backlog, const char *thread, const char *goal)
{
	*backlog = (struct backlog){ .thread = mem_strdup(thread),
				     .sending = PTHREAD_MUTEX_INITIALIZER,
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .entries = json_array() };
	if (goal && *goal)
		backlog_add(backlog, json_pack("[o]", entry_new(ENTRY_GOAL, goal)));
}

void backlog_add(struct backlog *backlog, json_t *entries)
{
	json_t *entry;
	size_t i;

	pthread_mutex_lock(&backlog->lock);
	json_array_foreach (entries, i, entry) {
		json_array_append(backlog->entries, entry);
		backlog->bytes +=
			json_string_length(json_object_get(entry, "text")) + ENTRY_OVERHEAD_BYTES;
		if (entry_is_words(entry_role(entry)))
			backlog->has_words = true;
	}
	json_decref(entries);
	pthread_mutex_unlock(&backlog->lock);
}

bool backlog_is_full(const struct backlog *backlog)
{
	return backlog->bytes > BACKLOG_MAX_BYTES;
}

static void put_back(struct backlog *backlog, const json_t *unsent, size_t bytes)
{
	bool overflows = bytes > BACKLOG_MAX_BYTES;
	json_t *entries = json_array(), *entry;
	size_t i;

	json_array_foreach (unsent, i, entry)
		if (!overflows || entry_is_words(entry_role(entry)))
			json_array_append(entries, entry);
	if (overflows)
		json_array_append_new(entries,
				      entry_new(ENTRY_TOOL_RESULT, "[Earlier steps were lost.]"));
	pthread_mutex_lock(&backlog->lock);
	json_array_extend(entries, backlog->entries);
	json_decref(backlog->entries);
	backlog->entries = entries;
	backlog->bytes += overflows ? 0 : bytes;
	pthread_mutex_unlock(&backlog->lock);
}

int backlog_send(struct backlog *backlog, struct known_secrets *secrets,
		 struct reviewer_client *client, struct error *err)
{
	pthread_mutex_lock(&backlog->sending);
	pthread_mutex_lock(&backlog->lock);
	json_t *entries = backlog->entries;
	size_t bytes = backlog->bytes;
	backlog->entries = json_array();
	backlog->bytes = 0;
	backlog->has_words = false;
	pthread_mutex_unlock(&backlog->lock);
	known_secrets_mask_entries(secrets, entries);
	int rc = reviewer_client_add_entries(client, backlog->thread, entries, err);
	if (rc < 0)
		put_back(backlog, entries, bytes);
	json_decref(entries);
	pthread_mutex_unlock(&backlog->sending);
	return rc;
}
