#include "sandbox/agents/chronicle.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "sandbox/agents/clearance.h"
#include "sandbox/agents/transcript.h"

enum { TERMINAL_COMMAND_MAX_BYTES = 512 };

static enum speaker add_prompt(struct journal *journal, const struct event *event)
{
	const json_t *prompt = json_object_get(event->json, "prompt");
	const char *text = json_string_value(prompt);

	if (!text || event->subagent)
		return SPEAKER_NONE;
	if (text_starts(text, "<task-notification>")) {
		journal_add_result(journal, NULL, prompt);
		return SPEAKER_NONE;
	}
	if (journal_add_prompt(journal, text))
		return SPEAKER_USER;
	return journal_is_tagged(text) ? SPEAKER_NONE : SPEAKER_UNKNOWN;
}

/* One choice or several; Codex wraps them in an object. */
static bool add_answer(struct journal *journal, const json_t *answer)
{
	struct buf text = BUF_INIT;
	bool spoke;

	journal_flatten(&text,
			json_is_object(answer) ? json_object_get(answer, "answers") : answer);
	spoke = text.len && journal_add_said(journal, text.data);
	buf_release(&text);
	return spoke;
}

/* The questions are the agent's own text, so only the answers count as the user's. */
static bool add_answers(struct journal *journal, const json_t *questions, const json_t *response)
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
			journal_add_reply(journal, text);
			spoke |= add_answer(journal, answer);
		}
	}
	json_decref(parsed);
	return spoke;
}

/* Some providers give every call the same id, so an id is used only to match a transcript's. */
static const char *call_identity(const struct journal *journal, const struct event *event)
{
	return journal->adapter->read_row ? event->call_id : NULL;
}

static void add_event_call(struct journal *journal, const struct event *event)
{
	char *label = mem_printf("%s%s", event->subagent ? "(subagent) " : "", event->tool);
	const char *command = doc_get_text(event->input, "command");

	journal_add_call(journal, call_identity(journal, event), label, event->input);
	free(label);
	/* Codex names only the call when it asks to type into a command that is running. */
	if (command && event->call_id &&
	    adapter_tool(journal->adapter, "write_stdin")->class == TOOL_TERMINAL) {
		struct buf text = BUF_INIT;

		mask_text(&text, command, strlen(command));
		buf_set_len(&text, text_cut(buf_text(&text), text.len, TERMINAL_COMMAND_MAX_BYTES));
		journal_note(journal, "terminals", event->call_id, buf_text(&text));
		buf_release(&text);
	}
}

static bool add_event_result(struct journal *journal, const struct event *event)
{
	const json_t *response = json_object_get(event->json, "tool_response");

	journal_add_result(journal, call_identity(journal, event),
			   response ? response : json_object_get(event->json, "error"));
	return adapter_tool(journal->adapter, event->tool)->class == TOOL_QUESTION &&
	       add_answers(journal, json_object_get(event->input, "questions"), response);
}

/* What the OpenCode plugin tells in place of a transcript. */
static void add_history(struct journal *journal, const json_t *history)
{
	json_t *item;
	size_t i;

	if (doc_get_int(journal->state, "prompts"))
		return;
	json_array_foreach (history, i, item) {
		journal_add_words(journal, doc_get_text(item, "user"));
		journal_add_reply(journal, doc_get_text(item, "assistant"));
	}
}

enum speaker chronicle_add(struct journal *journal, const struct event *event, int transcript)
{
	const char *source = doc_get_text(event->json, "source");

	if (event->kind == EVENT_START || event->kind == EVENT_PROMPT)
		json_object_set_new(journal->state, "reports", json_true());
	journal->resuming = text_is(source, "resume") || text_is(source, "fork");
	transcript_read(journal, transcript);
	add_history(journal, json_object_get(event->json, "history"));
	if (!event->subagent)
		journal_add_reply(journal, doc_get_text(event->json, "last_assistant_message"));
	if (!event_decides(event->kind))
		clearance_forget(journal, event);
	switch (event->kind) {
	case EVENT_PROMPT:
		return add_prompt(journal, event);
	case EVENT_BEFORE_TOOL:
		add_event_call(journal, event);
		break;
	case EVENT_AFTER_TOOL:
		return add_event_result(journal, event) ? SPEAKER_USER : SPEAKER_NONE;
	case EVENT_START:
	case EVENT_PERMISSION:
	case EVENT_STOP:
	case EVENT_OTHER:
		break;
	}
	return SPEAKER_NONE;
}
