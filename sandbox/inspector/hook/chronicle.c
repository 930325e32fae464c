#include "sandbox/inspector/hook/chronicle.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "sandbox/inspector/hook/allow_memo.h"
#include "sandbox/inspector/hook/transcript.h"

enum { TERMINAL_COMMAND_MAX_BYTES = 512 };

static enum speaker add_prompt(struct conversation *conversation, const struct event *event)
{
	const json_t *prompt = json_object_get(event->json, "prompt");
	const char *text = json_string_value(prompt);

	if (!text || event->subagent)
		return SPEAKER_NONE;
	if (text_starts(text, "<task-notification>")) {
		conversation_add_result(conversation, NULL, prompt);
		return SPEAKER_NONE;
	}
	if (conversation_add_prompt(conversation, text))
		return SPEAKER_USER;
	return conversation_is_tagged(text) ? SPEAKER_NONE : SPEAKER_UNKNOWN;
}

/* One choice or several; Codex wraps them in an object. */
static bool add_answer(struct conversation *conversation, const json_t *answer)
{
	struct buf text = BUF_INIT;
	bool spoke;

	conversation_flatten(&text,
			     json_is_object(answer) ? json_object_get(answer, "answers") : answer);
	spoke = text.len && conversation_add_said(conversation, text.data);
	buf_release(&text);
	return spoke;
}

/* The questions are the agent's own text, so only the answers count as the user's. */
static bool add_answers(struct conversation *conversation, const json_t *questions,
			const json_t *response)
{
	struct error ignored;
	json_t *parsed = json_is_string(response)
				 ? doc_parse(json_string_value(response),
					     json_string_length(response), &ignored)
				 : NULL;
	const json_t *answers = json_object_get(parsed ? parsed : response, "answers");
	bool spoke = false;
	json_t *question;
	size_t i;

	json_array_foreach (questions, i, question) {
		const char *text = doc_get_text(question, "question");
		const char *id = doc_get_text(question, "id");
		const json_t *answer = json_is_array(answers)
					       ? json_array_get(answers, i)
					       : json_object_get(answers, id ? id : text);

		if (answer) {
			conversation_add_reply(conversation, text);
			spoke |= add_answer(conversation, answer);
		}
	}
	json_decref(parsed);
	return spoke;
}

/* Some providers give every call the same id, so an id is used only to match a transcript's. */
static const char *call_identity(const struct conversation *conversation, const struct event *event)
{
	return conversation->adapter->read_row ? event->call_id : NULL;
}

static void add_event_call(struct conversation *conversation, const struct event *event)
{
	char *label = mem_printf("%s%s", event->subagent ? "(subagent) " : "", event->tool);
	const char *command = doc_get_text(event->input, "command");

	conversation_add_call(conversation, call_identity(conversation, event), label,
			      event->input);
	free(label);
	/* Codex names only the call when it asks to type into a command that is running. */
	if (command && event->call_id &&
	    adapter_tool(conversation->adapter, "write_stdin")->class == TOOL_TERMINAL) {
		struct buf text = BUF_INIT;

		mask_text(&text, command, strlen(command));
		buf_set_len(&text, text_cut(buf_text(&text), text.len, TERMINAL_COMMAND_MAX_BYTES));
		conversation_note(conversation, "terminals", event->call_id, buf_text(&text));
		buf_release(&text);
	}
}

static bool add_event_result(struct conversation *conversation, const struct event *event)
{
	const json_t *response = json_object_get(event->json, "tool_response");

	conversation_add_result(conversation, call_identity(conversation, event),
				response ? response : json_object_get(event->json, "error"));
	return adapter_tool(conversation->adapter, event->tool)->class == TOOL_QUESTION &&
	       add_answers(conversation, json_object_get(event->input, "questions"), response);
}

/* What the OpenCode plugin tells in place of a transcript. */
static void add_history(struct conversation *conversation, const json_t *history)
{
	json_t *item;
	size_t i;

	if (doc_get_int(conversation->state, "prompts"))
		return;
	json_array_foreach (history, i, item) {
		conversation_add_words(conversation, doc_get_text(item, "user"));
		conversation_add_reply(conversation, doc_get_text(item, "assistant"));
	}
}

enum speaker chronicle_add(struct conversation *conversation, const struct event *event,
			   int transcript)
{
	const char *source = doc_get_text(event->json, "source");

	if (event->kind == EVENT_START || event->kind == EVENT_PROMPT)
		json_object_set_new(conversation->state, "reports", json_true());
	conversation->resuming = text_is(source, "resume") || text_is(source, "fork");
	transcript_read(conversation, transcript);
	add_history(conversation, json_object_get(event->json, "history"));
	if (!event->subagent)
		conversation_add_reply(conversation,
				       doc_get_text(event->json, "last_assistant_message"));
	if (!event_decides(event->kind))
		allow_memo_forget(conversation, event);
	switch (event->kind) {
	case EVENT_PROMPT:
		return add_prompt(conversation, event);
	case EVENT_BEFORE_TOOL:
		add_event_call(conversation, event);
		break;
	case EVENT_AFTER_TOOL:
		return add_event_result(conversation, event) ? SPEAKER_USER : SPEAKER_NONE;
	case EVENT_START:
	case EVENT_PERMISSION:
	case EVENT_STOP:
	case EVENT_OTHER:
		break;
	}
	return SPEAKER_NONE;
}
