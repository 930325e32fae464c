#include "sandbox/inspector/hook/allow_memo.h"

static void digest(const struct tool_call *call, const char *command, char hex[HASH_HEX_SIZE])
{
	json_t *action = json_copy(call->action.json);
	struct buf text = BUF_INIT;

	doc_set_text(action, "command", command);
	doc_dump_sorted(&text, action);
	hash_bytes(text.data, text.len, hex);
	buf_release(&text);
	json_decref(action);
}

void allow_memo_note(const struct tool_call *call, struct conversation *conversation,
		     const struct event *event, const char *command)
{
	char hex[HASH_HEX_SIZE];

	if (!event->call_id)
		return;
	digest(call, command, hex);
	conversation_note(conversation, "allowed", hex, "");
	conversation_note(conversation, "digests", event->call_id, hex);
}

bool allow_memo_use(const struct tool_call *call, struct conversation *conversation)
{
	char hex[HASH_HEX_SIZE];
	bool allowed;

	digest(call, NULL, hex);
	allowed = conversation_recall(conversation, "allowed", hex);
	conversation_note(conversation, "allowed", hex, NULL);
	return allowed;
}

void allow_memo_forget(struct conversation *conversation, const struct event *event)
{
	conversation_note(conversation, "allowed",
			  conversation_recall(conversation, "digests", event->call_id), NULL);
	conversation_note(conversation, "digests", event->call_id, NULL);
	if (event->kind == EVENT_PROMPT)
		json_object_del(conversation->state, "allowed");
}
