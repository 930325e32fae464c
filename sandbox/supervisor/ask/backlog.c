#include "sandbox/supervisor/ask/backlog.h"

#include "policy/entry.h"
#include "sandbox/supervisor/reviewer_client.h"

enum { ENTRY_OVERHEAD_BYTES = 256 };

void backlog_init(struct backlog *backlog, struct reviewer_client *client, const char *thread)
{
	*backlog = (struct backlog){ .client = client, .thread = thread, .entries = json_array() };
	pthread_mutex_init(&backlog->sending, NULL);
	pthread_mutex_init(&backlog->lock, NULL);
}

void backlog_release(struct backlog *backlog)
{
	json_decref(backlog->entries);
	pthread_mutex_destroy(&backlog->sending);
	pthread_mutex_destroy(&backlog->lock);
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

int backlog_send(struct backlog *backlog, struct error *err)
{
	json_t *entries;
	size_t bytes;
	int rc = 0;

	pthread_mutex_lock(&backlog->sending);
	pthread_mutex_lock(&backlog->lock);
	entries = backlog->entries;
	bytes = backlog->bytes;
	backlog->entries = json_array();
	backlog->bytes = 0;
	backlog->has_words = false;
	pthread_mutex_unlock(&backlog->lock);
	if (json_array_size(entries))
		rc = reviewer_client_add_entries(backlog->client, backlog->thread, entries, err);
	if (rc < 0)
		put_back(backlog, entries, bytes);
	json_decref(entries);
	pthread_mutex_unlock(&backlog->sending);
	return rc;
}

void backlog_add(struct backlog *backlog, const json_t *entries)
{
	json_t *entry;
	size_t i;

	pthread_mutex_lock(&backlog->lock);
	json_array_foreach (entries, i, entry) {
		json_array_append_new(backlog->entries, json_copy(entry));
		backlog->bytes +=
			json_string_length(json_object_get(entry, "text")) + ENTRY_OVERHEAD_BYTES;
		if (entry_is_words(entry_role(entry)))
			backlog->has_words = true;
	}
	pthread_mutex_unlock(&backlog->lock);
}
