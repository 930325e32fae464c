#include "sandbox/agents/clearance.h"

static void digest(const struct tooluse *call, const char *command, char hex[HASH_HEX_SIZE])
{
	json_t *action = json_copy(call->action.json);
	struct buf text = BUF_INIT;

	doc_set_text(action, "command", command);
	doc_dump_sorted(&text, action);
	hash_bytes(text.data, text.len, hex);
	buf_release(&text);
	json_decref(action);
}

void clearance_note(const struct tooluse *call, struct journal *journal, const struct event *event,
		    const char *command)
{
	char hex[HASH_HEX_SIZE];

	if (!event->call_id)
		return;
	digest(call, command, hex);
	journal_note(journal, "allowed", hex, "");
	journal_note(journal, "digests", event->call_id, hex);
}

bool clearance_use(const struct tooluse *call, struct journal *journal)
{
	char hex[HASH_HEX_SIZE];
	bool allowed;

	digest(call, NULL, hex);
	allowed = journal_recall(journal, "allowed", hex);
	journal_note(journal, "allowed", hex, NULL);
	return allowed;
}

void clearance_forget(struct journal *journal, const struct event *event)
{
	journal_note(journal, "allowed", journal_recall(journal, "digests", event->call_id), NULL);
	journal_note(journal, "digests", event->call_id, NULL);
	if (event->kind == EVENT_PROMPT)
		json_object_del(journal->state, "allowed");
}
