#include "sandbox/agents/journal.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/entry.h"
#include "policy/mask.h"
#include "sandbox/supervisor/words.h"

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

void journal_note(struct journal *journal, const char *topic, const char *key, const char *value)
{
	json_t *notes = json_object_get(journal->state, topic);

	if (!key)
		return;
	json_object_del(notes, key);
	if (!value)
		return;
	if (!json_is_object(notes)) {
		notes = json_object();
		json_object_set_new(journal->state, topic, notes);
	}
	if (json_object_size(notes) >= JOURNAL_MAX_NOTES)
		json_object_del(notes, json_object_iter_key(json_object_iter(notes)));
	doc_set_text(notes, key, value);
}

const char *journal_recall(const struct journal *journal, const char *topic, const char *key)
{
	return key ? doc_get_text(json_object_get(journal->state, topic), key) : NULL;
}

static void note_text(struct journal *journal, const char *topic, const char *text, bool keep)
{
	char key[DIGEST_SIZE];

	digest(key, topic, text);
	journal_note(journal, topic, key, keep ? "" : NULL);
}

static bool knows_text(const struct journal *journal, const char *topic, const char *text)
{
	char key[DIGEST_SIZE];

	digest(key, topic, text);
	return journal_recall(journal, topic, key);
}

/* Entries of one role with the same identity are one entry to the reviewer. */
static void add(struct journal *journal, enum entry_role role, const char *text,
		const char *identity)
{
	char id[DIGEST_SIZE];
	json_t *entry;

	if (!text || !text[0])
		return;
	entry = entry_new(role, text);
	if (identity) {
		digest(id, entry_is_words(role) ? "words" : entry_role_name(role), identity);
		doc_set_text(entry, "id", id);
	}
	json_array_append_new(journal->entries, entry);
}

/* Masking comes first, since half a secret is no longer recognised. */
static void add_evidence(struct journal *journal, enum entry_role role, const struct buf *whole,
			 const char *identity)
{
	const size_t half = JOURNAL_EVIDENCE_MAX_BYTES / 2;
	struct buf text = BUF_INIT;

	mask_text(&text, buf_text(whole), whole->len);
	if (text.len > JOURNAL_EVIDENCE_MAX_BYTES) {
		size_t head = text_cut(text.data, text.len, half);
		size_t tail = text_cut(text.data, text.len, text.len - half);
		char *end = mem_strdup(text.data + tail);

		buf_set_len(&text, head);
		buf_printf(&text, "\n[%zu bytes left out]\n%s", tail - head, end);
		free(end);
	}
	add(journal, role, buf_text(&text), identity);
	buf_release(&text);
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
	if (json_is_object(value) && !found && !text_is(doc_get_text(value, "type"), "image"))
		doc_dump(out, value);
}

bool journal_is_tagged(const char *text)
{
	size_t len;

	text += strspn(text, " \t\r\n");
	if (text[0] != '<')
		return false;
	len = strspn(++text, "abcdefghijklmnopqrstuvwxyz-_");
	return strcspn(text, "-_") < len && (text[len] == '>' || text[len] == ' ');
}

/* An agent can schedule a prompt for itself, which later arrives just as the user's would. */
static bool is_believed(const struct journal *journal, const char *text)
{
	return !journal->words && !journal_is_tagged(text) && !knows_text(journal, "own", text);
}

void journal_add_words(struct journal *journal, const char *text)
{
	if (!text)
		return;
	if (knows_text(journal, "reported", text))
		note_text(journal, "reported", text, false);
	else
		add(journal, is_believed(journal, text) ? ENTRY_USER : ENTRY_UNVERIFIED, text,
		    NULL);
}

void journal_add_goal(struct journal *journal, const char *text, bool by_user)
{
	char *typed;

	if (!text || knows_text(journal, "goals", text))
		return;
	note_text(journal, "goals", text, true);
	typed = mem_printf("/goal %s", text);
	if (journal->words)
		by_user = words_claim(journal->words, typed);
	add(journal, by_user ? ENTRY_GOAL : ENTRY_UNVERIFIED, text, text);
	free(typed);
}

void journal_add_reply(struct journal *journal, const char *text)
{
	char *identity;

	if (!text)
		return;
	identity = mem_printf("%lld %s", (long long)doc_get_int(journal->state, "prompts"), text);
	add(journal, ENTRY_ASSISTANT, text, identity);
	free(identity);
}

static void add_call(struct journal *journal, const char *id, const char *label,
		     const json_t *input)
{
	static const char *const prompt_keys[] = { "prompt", "message" };
	struct buf text = BUF_INIT;

	for (size_t i = 0; i < COUNT_OF(prompt_keys); i++)
		if (doc_get_text(input, prompt_keys[i]))
			note_text(journal, "own", doc_get_text(input, prompt_keys[i]), true);
	buf_printf(&text, "%s ", label);
	if (json_is_string(input))
		buf_add_text(&text, json_string_value(input));
	else if (input)
		doc_dump(&text, input);
	add_evidence(journal, ENTRY_TOOL_CALL, &text, id);
	buf_release(&text);
}

void journal_add_call(struct journal *journal, const char *id, const char *name,
		      const json_t *input)
{
	if (name)
		add_call(journal, id, name, input);
}

void journal_add_result(struct journal *journal, const char *id, const json_t *output)
{
	struct buf text = BUF_INIT;

	flatten(&text, output);
	add_evidence(journal, ENTRY_TOOL_RESULT, &text, id);
	buf_release(&text);
}

static bool is_from_user(struct journal *journal, const char *text)
{
	return journal->words ? words_claim(journal->words, text) : is_believed(journal, text);
}

static bool add_prompt(struct journal *journal, const struct event *event)
{
	const json_t *prompt = json_object_get(event->json, "prompt");
	const char *text = json_string_value(prompt);
	bool spoke;

	if (!text || event->subagent)
		return false;
	if (text_starts(text, "<task-notification>")) {
		journal_add_result(journal, NULL, prompt);
		return false;
	}
	spoke = is_from_user(journal, text);
	add(journal, spoke ? ENTRY_USER : ENTRY_UNVERIFIED, text, NULL);
	note_text(journal, "reported", text, true);
	doc_set_int(journal->state, "prompts", doc_get_int(journal->state, "prompts") + 1);
	return spoke;
}

/* One choice or several; Codex wraps them in an object. */
static bool add_answer(struct journal *journal, const json_t *answer)
{
	struct buf text = BUF_INIT;
	bool spoke;

	flatten(&text, json_is_object(answer) ? json_object_get(answer, "answers") : answer);
	spoke = text.len && is_from_user(journal, text.data);
	add(journal, spoke ? ENTRY_USER : ENTRY_UNVERIFIED, text.data, NULL);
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
			add(journal, ENTRY_ASSISTANT, text, NULL);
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

	add_call(journal, call_identity(journal, event), label, event->input);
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
		add(journal, ENTRY_ASSISTANT, doc_get_text(item, "assistant"), NULL);
	}
}

bool journal_add_event(struct journal *journal, const struct event *event)
{
	add_history(journal, json_object_get(event->json, "history"));
	if (!event->subagent)
		journal_add_reply(journal, doc_get_text(event->json, "last_assistant_message"));
	switch (event->kind) {
	case EVENT_PROMPT:
		return add_prompt(journal, event);
	case EVENT_BEFORE_TOOL:
		add_event_call(journal, event);
		break;
	case EVENT_AFTER_TOOL:
		return add_event_result(journal, event);
	case EVENT_START:
	case EVENT_PERMISSION:
	case EVENT_STOP:
	case EVENT_OTHER:
		break;
	}
	return false;
}
