#include "sandbox/agents/adapters/codex/codex.h"

enum row_kind codex_transcript_classify_row(const char *line)
{
	static const char *const marks[] = {
		"\"user_message\"", "\"UserMessage\"",   "\"thread_goal_updated\"",
		"\"task_started\"", "\"task_complete\"", "\"turn_aborted\"",
	};

	if (!strstr(line, "\"event_msg\""))
		return strstr(line, "\"response_item\"") ? ROW_EVIDENCE : ROW_IGNORED;
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (strstr(line, marks[i]))
			return ROW_WORDS;
	return ROW_IGNORED;
}

static void read_texts(struct conversation *conversation, const json_t *message,
		       void (*add)(struct conversation *, const char *))
{
	const json_t *content = json_object_get(message, "content");

	for (size_t i = 0; i < json_array_size(content); i++)
		add(conversation, jsonx_get_text(json_array_get(content, i), "text"));
}

/* Messages with the user's role also carry injected text. These events carry only the user's. */
static void read_event(struct conversation *conversation, const char *type, const json_t *payload)
{
	const json_t *item = json_object_get(payload, "item");

	if (text_is(type, "user_message"))
		conversation_add_words(conversation, jsonx_get_text(payload, "message"));
	else if (text_is(jsonx_get_text(item, "type"), "UserMessage"))
		read_texts(conversation, item, conversation_add_words);
	else if (text_is(type, "task_started"))
		conversation_note(conversation, "rollout", "in turn", "");
	else if (text_is(type, "task_complete") || text_is(type, "turn_aborted"))
		conversation_note(conversation, "rollout", "in turn", NULL);
	else if (text_is(type, "thread_goal_updated"))
		/* The model has a tool that sets a goal, which it can use only within a turn. */
		conversation_add_goal(conversation,
				      jsonx_get_text(json_object_get(payload, "goal"), "objective"),
				      !conversation_recall(conversation, "rollout", "in turn"));
}

/* The hook's input leaves out the folder that a command runs in. */
static void read_function_call(struct conversation *conversation, const json_t *payload)
{
	const char *id = jsonx_get_text(payload, "call_id"),
		   *text = jsonx_get_text(payload, "arguments");
	json_t *arguments = text ? jsonx_parse(text, strlen(text), ERROR_IGNORED) : NULL;

	conversation_note(conversation, "folders", id, jsonx_get_text(arguments, "workdir"));
	conversation_add_call(conversation, id, jsonx_get_text(payload, "name"), arguments);
	json_decref(arguments);
}

static void read_item(struct conversation *conversation, const char *type, const json_t *payload)
{
	const char *id = jsonx_get_text(payload, "call_id");

	if (text_is(type, "message") && text_is(jsonx_get_text(payload, "role"), "assistant"))
		read_texts(conversation, payload, conversation_add_reply);
	else if (text_is(type, "function_call"))
		read_function_call(conversation, payload);
	else if (text_is(type, "custom_tool_call"))
		conversation_add_call(conversation, id, jsonx_get_text(payload, "name"),
				      json_object_get(payload, "input"));
	else if (type && text_ends(type, "call_output"))
		conversation_add_result(conversation, id, json_object_get(payload, "output"));
}

void codex_transcript_read_row(struct conversation *conversation, const json_t *row)
{
	const json_t *payload = json_object_get(row, "payload");
	const char *type = jsonx_get_text(payload, "type");

	if (text_is(jsonx_get_text(row, "type"), "event_msg"))
		read_event(conversation, type, payload);
	else if (text_is(jsonx_get_text(row, "type"), "response_item") &&
		 !jsonx_get_in(row, "metadata", "compaction_output"))
		read_item(conversation, type, payload);
}
