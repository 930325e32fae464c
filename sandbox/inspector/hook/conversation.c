#include "sandbox/inspector/hook/conversation.h"

#include "policy/entry.h"
#include "policy/mask.h"
#include "sandbox/inspector/inspector_protocol.h"

enum { DIGEST_SIZE = 33, TERMINAL_COMMAND_MAX_BYTES = 512 };

static void digest(char out[DIGEST_SIZE], const char *kind, const char *text)
{
	char hex[HASH_HEX_SIZE];
	struct hash hash;

	hash_init(&hash);
	hash_add_field(&hash, kind);
	hash_add_field(&hash, text);
	hash_finish(&hash, hex);
	text_copy(out, DIGEST_SIZE, hex);
}

void conversation_note(struct conversation *conversation, const char *topic, const char *key,
		       const char *value)
{
	json_t *notes = json_object_get(conversation->state, topic);

	if (!key)
		return;
	json_object_del(notes, key);
	if (!value)
		return;
	if (!json_is_object(notes)) {
		notes = json_object();
		json_object_set_new(conversation->state, topic, notes);
	}
	if (json_object_size(notes) >= CONVERSATION_MAX_NOTES)
		json_object_del(notes, json_object_iter_key(json_object_iter(notes)));
	jsonx_set_text(notes, key, value);
}

const char *conversation_recall(const struct conversation *conversation, const char *topic,
				const char *key)
{
	return key ? jsonx_get_text(json_object_get(conversation->state, topic), key) : NULL;
}

static void note_text(struct conversation *conversation, const char *topic, const char *text,
		      bool keep)
{
	char key[DIGEST_SIZE];

	digest(key, topic, text);
	conversation_note(conversation, topic, key, keep ? "" : NULL);
}

static bool knows_text(const struct conversation *conversation, const char *topic, const char *text)
{
	char key[DIGEST_SIZE];

	digest(key, topic, text);
	return conversation_recall(conversation, topic, key);
}

/* Entries of one role with the same identity are one to the reviewer. NULL if there is no text. */
static json_t *add(struct conversation *conversation, enum entry_role role, const char *text,
		   const char *identity)
{
	struct buf masked = BUF_INIT;
	char id[DIGEST_SIZE];

	if (!text || !text[0])
		return NULL;
	mask_data(&masked, text, strlen(text));
	json_t *entry = entry_new_shortened(role, buf_text(&masked));
	buf_release(&masked);
	if (identity) {
		/* The store keeps the id, so it must not confirm guesses at a secret. */
		mask_text(&masked, identity, strlen(identity));
		digest(id, entry_is_words(role) ? "words" : entry_role_names[role],
		       buf_text(&masked));
		buf_release(&masked);
		jsonx_set_text(entry, "id", id);
	}
	json_array_append_new(conversation->entries, entry);
	return entry;
}

/* Tools give a string, content blocks, or an object that holds either. */
static void flatten(struct buf *out, const json_t *value)
{
	static const char *const keys[] = { "text", "content", "stdout", "stderr" };
	bool found = false;
	json_t *item;
	size_t i;

	if (json_is_string(value)) {
		buf_printf(out, "%s%s", out->len && json_string_length(value) ? "\n" : "",
			   json_string_value(value));
		return;
	}
	json_array_foreach (value, i, item)
		flatten(out, item);
	for (i = 0; i < COUNT_OF(keys); i++) {
		item = json_object_get(value, keys[i]);
		found |= item != NULL;
		if (item)
			flatten(out, item);
	}
	if (json_is_object(value) && !found && !text_is(jsonx_get_text(value, "type"), "image"))
		jsonx_dump(out, value);
}

bool conversation_is_tagged(const char *text)
{
	text += strspn(text, " \t\r\n");
	if (text[0] != '<')
		return false;
	size_t len = strspn(++text, "abcdefghijklmnopqrstuvwxyz-_");
	return strcspn(text, "-_") < len && (text[len] == '>' || text[len] == ' ');
}

/* An agent can schedule a prompt for itself, which later arrives just as the user's would. */
static bool is_believed(const struct conversation *conversation, const char *text)
{
	return !conversation->supervised && !conversation_is_tagged(text) &&
	       !knows_text(conversation, "own", text);
}

/* A transcript can be edited, so it is believed only of an agent that reports no prompts itself. */
void conversation_add_words(struct conversation *conversation, const char *text)
{
	if (!text)
		return;
	if (knows_text(conversation, "reported", text))
		note_text(conversation, "reported", text, false);
	else
		add(conversation,
		    is_believed(conversation, text) &&
				    !jsonx_get_flag(conversation->state, "reports")
			    ? ENTRY_USER
			    : ENTRY_UNVERIFIED,
		    text, NULL);
}

/* Under `run`, asks the supervisor whether the user gave the text. entry may be NULL. */
static void claim(const struct conversation *conversation, json_t *entry, enum hook_claim kind,
		  const char *text)
{
	if (entry && conversation->supervised) {
		jsonx_set_int(entry, "claim", kind);
		jsonx_set_text(entry, "claimed", text);
	}
}

/* A prompt, or an answer to a question, that a hook reports. */
static bool add_said(struct conversation *conversation, const char *text)
{
	bool believed = is_believed(conversation, text);

	claim(conversation, add(conversation, believed ? ENTRY_USER : ENTRY_UNVERIFIED, text, NULL),
	      CLAIM_PROMPT, text);
	return believed;
}

void conversation_add_goal(struct conversation *conversation, const char *text, bool by_user)
{
	bool believed = by_user && !conversation->supervised && !conversation->resuming;

	if (!text || knows_text(conversation, "goals", text))
		return;
	note_text(conversation, "goals", text, true);
	claim(conversation, add(conversation, believed ? ENTRY_GOAL : ENTRY_UNVERIFIED, text, text),
	      CLAIM_GOAL, text);
}

void conversation_add_reply(struct conversation *conversation, const char *text)
{
	if (!text)
		return;
	char *identity = mem_printf("%lld %s",
				    (long long)jsonx_get_int(conversation->state, "prompts"), text);
	add(conversation, ENTRY_ASSISTANT, text, identity);
	free(identity);
}

void conversation_add_call(struct conversation *conversation, const char *id, const char *name,
			   const json_t *input)
{
	static const char *const prompt_keys[] = { "prompt", "message" };
	struct buf text = BUF_INIT;

	if (!name)
		return;
	for (size_t i = 0; i < COUNT_OF(prompt_keys); i++)
		if (jsonx_get_text(input, prompt_keys[i]))
			note_text(conversation, "own", jsonx_get_text(input, prompt_keys[i]), true);
	buf_printf(&text, "%s ", name);
	if (json_is_string(input))
		buf_add_text(&text, json_string_value(input));
	else if (input)
		jsonx_dump(&text, input);
	add(conversation, ENTRY_TOOL_CALL, buf_text(&text), id);
	buf_release(&text);
}

void conversation_add_result(struct conversation *conversation, const char *id,
			     const json_t *output)
{
	struct buf text = BUF_INIT;

	flatten(&text, output);
	add(conversation, ENTRY_TOOL_RESULT, buf_text(&text), id);
	buf_release(&text);
}

bool conversation_is_typed_prompt(const struct event *event)
{
	const char *text = jsonx_get_text(event->json, "prompt");

	return event->kind == EVENT_PROMPT && text && !event->subagent &&
	       !conversation_is_tagged(text);
}

static bool add_prompt(struct conversation *conversation, const struct event *event)
{
	const json_t *prompt = json_object_get(event->json, "prompt");
	const char *text = json_string_value(prompt);

	if (!text || event->subagent)
		return false;
	if (text_starts(text, "<task-notification>")) {
		conversation_add_result(conversation, NULL, prompt);
		return false;
	}
	note_text(conversation, "reported", text, true);
	jsonx_set_int(conversation->state, "prompts",
		      jsonx_get_int(conversation->state, "prompts") + 1);
	return add_said(conversation, text);
}

/* The questions are the agent's own text, so only the answers count as the user's. */
static bool add_answers(struct conversation *conversation, const json_t *questions,
			const json_t *response)
{
	json_t *parsed = json_is_string(response)
				 ? jsonx_parse(json_string_value(response),
					       json_string_length(response), ERROR_IGNORED)
				 : NULL;
	const json_t *answers = json_object_get(parsed ? parsed : response, "answers");
	bool spoke = false;
	json_t *question;
	size_t i;

	json_array_foreach (questions, i, question) {
		const char *text = jsonx_get_text(question, "question");
		const char *id = jsonx_get_text(question, "id");
		const json_t *answer = json_is_array(answers)
					       ? json_array_get(answers, i)
					       : json_object_get(answers, id ? id : text);
		struct buf chosen = BUF_INIT;

		if (!answer)
			continue;
		conversation_add_reply(conversation, text);
		/* One choice or several, which may be wrapped in an object. */
		flatten(&chosen,
			json_is_object(answer) ? json_object_get(answer, "answers") : answer);
		spoke |= chosen.len && add_said(conversation, chosen.data);
		buf_release(&chosen);
	}
	json_decref(parsed);
	return spoke;
}

/* Some providers give every call the same id, so an id is used only to match a transcript's. */
static const char *call_identity(const struct conversation *conversation, const struct event *event)
{
	return conversation->format->read_row && !conversation->format->lacks_call_ids
		       ? event->call_id
		       : NULL;
}

static void add_event_call(struct conversation *conversation, const struct event *event)
{
	char *label = mem_printf("%s%s", event->subagent ? "(subagent) " : "", event->tool);
	const char *command = jsonx_get_text(event->input, "command");

	conversation_add_call(conversation, call_identity(conversation, event), label,
			      event->input);
	free(label);
	/* Codex names only the call when it asks to type into a command that is running. */
	if (command && event->call_id && conversation->format->has_terminal_tool) {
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
	return hook_format_tool(conversation->format, event->tool)->class == TOOL_QUESTION &&
	       add_answers(conversation, json_object_get(event->input, "questions"), response);
}

/* What the OpenCode plugin tells in place of a transcript. */
static void add_history(struct conversation *conversation, const json_t *history)
{
	json_t *item;
	size_t i;

	if (jsonx_get_int(conversation->state, "prompts"))
		return;
	json_array_foreach (history, i, item) {
		conversation_add_words(conversation, jsonx_get_text(item, "user"));
		conversation_add_reply(conversation, jsonx_get_text(item, "assistant"));
	}
}

/* Forgets that a call which has ended was allowed, and at a prompt that any was. */
static void forget_allowed(struct conversation *conversation, const struct event *event)
{
	conversation_note(conversation, "allowed",
			  conversation_recall(conversation, "digests", event->call_id), NULL);
	conversation_note(conversation, "digests", event->call_id, NULL);
	if (event->kind == EVENT_PROMPT)
		json_object_del(conversation->state, "allowed");
}

bool conversation_add_event(struct conversation *conversation, const struct event *event,
			    int transcript)
{
	const char *source = jsonx_get_text(event->json, "source");

	if (event->kind == EVENT_START || event->kind == EVENT_PROMPT)
		json_object_set_new(conversation->state, "reports", json_true());
	conversation->resuming = text_is(source, "resume") || text_is(source, "fork");
	transcript_read(conversation, transcript);
	add_history(conversation, json_object_get(event->json, "history"));
	if (!event->subagent)
		conversation_add_reply(conversation,
				       jsonx_get_text(event->json, "last_assistant_message"));
	if (!event_decides(event->kind))
		forget_allowed(conversation, event);
	if (event->kind == EVENT_BEFORE_TOOL)
		add_event_call(conversation, event);
	if (event->kind == EVENT_AFTER_TOOL)
		return add_event_result(conversation, event);
	return event->kind == EVENT_PROMPT && add_prompt(conversation, event);
}
