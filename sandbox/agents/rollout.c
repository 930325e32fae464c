#include "sandbox/agents/rollout.h"

#include "policy/base/text.h"

enum row_kind rollout_sort_row(const char *line)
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

static void read_texts(struct journal *journal, const json_t *message,
		       void (*add)(struct journal *, const char *))
{
	const json_t *content = json_object_get(message, "content");

	for (size_t i = 0; i < json_array_size(content); i++)
		add(journal, doc_get_text(json_array_get(content, i), "text"));
}

/* Messages with the user's role also carry injected text. These events carry only the user's. */
static void read_event(struct journal *journal, const char *type, const json_t *payload)
{
	const json_t *item = json_object_get(payload, "item");

	if (text_is(type, "user_message"))
		journal_add_words(journal, doc_get_text(payload, "message"));
	else if (text_is(doc_get_text(item, "type"), "UserMessage"))
		read_texts(journal, item, journal_add_words);
	else if (text_is(type, "task_started"))
		journal_note(journal, "rollout", "in turn", "");
	else if (text_is(type, "task_complete") || text_is(type, "turn_aborted"))
		journal_note(journal, "rollout", "in turn", NULL);
	else if (text_is(type, "thread_goal_updated"))
		/* The model has a tool that sets a goal, which it can use only within a turn. */
		journal_add_goal(journal,
				 doc_get_text(json_object_get(payload, "goal"), "objective"),
				 !journal_recall(journal, "rollout", "in turn"));
}

/* The hook's input leaves out the folder that a command runs in. */
static void read_function_call(struct journal *journal, const json_t *payload)
{
	const char *id = doc_get_text(payload, "call_id"),
		   *text = doc_get_text(payload, "arguments");
	struct error ignored;
	json_t *arguments = text ? doc_parse(text, strlen(text), &ignored) : NULL;

	journal_note(journal, "folders", id, doc_get_text(arguments, "workdir"));
	journal_add_call(journal, id, doc_get_text(payload, "name"), arguments);
	json_decref(arguments);
}

static void read_item(struct journal *journal, const char *type, const json_t *payload)
{
	const char *id = doc_get_text(payload, "call_id");

	if (text_is(type, "message") && text_is(doc_get_text(payload, "role"), "assistant"))
		read_texts(journal, payload, journal_add_reply);
	else if (text_is(type, "function_call"))
		read_function_call(journal, payload);
	else if (text_is(type, "custom_tool_call"))
		journal_add_call(journal, id, doc_get_text(payload, "name"),
				 json_object_get(payload, "input"));
	else if (type && text_ends(type, "call_output"))
		journal_add_result(journal, id, json_object_get(payload, "output"));
}

void rollout_read_row(struct journal *journal, const json_t *row)
{
	const json_t *payload = json_object_get(row, "payload");
	const char *type = doc_get_text(payload, "type");

	if (text_is(doc_get_text(row, "type"), "event_msg"))
		read_event(journal, type, payload);
	else if (text_is(doc_get_text(row, "type"), "response_item") &&
		 !json_object_get(json_object_get(row, "metadata"), "compaction_output"))
		read_item(journal, type, payload);
}
