#include "sandbox/inspector/hook/conversation.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/entry.h"
#include "policy/mask.h"
#include "sandbox/supervisor/user_input.h"

enum { DIGEST_SIZE = 33 };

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
	doc_set_text(notes, key, value);
}

const char *conversation_recall(const struct conversation *conversation, const char *topic,
				const char *key)
{
	return key ? doc_get_text(json_object_get(conversation->state, topic), key) : NULL;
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

/* Masking comes first, since half a secret is no longer recognised. */
static json_t *shortened_entry(enum entry_role role, const char *whole)
{
	bool is_tools = role == ENTRY_TOOL_CALL || role == ENTRY_TOOL_RESULT;
	size_t most = is_tools ? CONVERSATION_EVIDENCE_MAX_BYTES : CONVERSATION_MESSAGE_MAX_BYTES;
	struct buf text = BUF_INIT;
	json_t *entry;

	mask_text(&text, whole, strlen(whole));
	if (text.len > most) {
		size_t head = text_cut(text.data, text.len, most / 2);
		size_t tail = text_cut(text.data, text.len, text.len - most / 2);
		char *end = mem_strdup(text.data + tail);

		buf_set_len(&text, head);
		buf_printf(&text, "\n[%zu bytes left out]\n%s", tail - head, end);
		free(end);
	}
	entry = entry_new(role, buf_text(&text));
	buf_release(&text);
	return entry;
}

/* Entries of one role with the same identity are one entry to the reviewer. */
static void add(struct conversation *conversation, enum entry_role role, const char *text,
		const char *identity)
{
	char id[DIGEST_SIZE];
	json_t *entry;

	if (!text || !text[0])
		return;
	entry = shortened_entry(role, text);
	if (identity) {
		struct buf masked = BUF_INIT;

		/* The store keeps the id, so it must not confirm guesses at a secret. */
		mask_text(&masked, identity, strlen(identity));
		digest(id, entry_is_words(role) ? "words" : entry_role_name(role),
		       buf_text(&masked));
		buf_release(&masked);
		doc_set_text(entry, "id", id);
	}
	json_array_append_new(conversation->entries, entry);
}

/* Tools give a string, content blocks, or an object that holds either. */
void conversation_flatten(struct buf *out, const json_t *value)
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
		conversation_flatten(out, item);
	for (i = 0; i < COUNT_OF(keys); i++) {
		item = json_object_get(value, keys[i]);
		found |= item != NULL;
		if (item)
			conversation_flatten(out, item);
	}
	if (json_is_object(value) && !found && !text_is(doc_get_text(value, "type"), "image"))
		doc_dump(out, value);
}

bool conversation_is_tagged(const char *text)
{
	size_t len;

	text += strspn(text, " \t\r\n");
	if (text[0] != '<')
		return false;
	len = strspn(++text, "abcdefghijklmnopqrstuvwxyz-_");
	return strcspn(text, "-_") < len && (text[len] == '>' || text[len] == ' ');
}

/* An agent can schedule a prompt for itself, which later arrives just as the user's would. */
static bool is_believed(const struct conversation *conversation, const char *text)
{
	return !conversation->user_input && !conversation_is_tagged(text) &&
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
		    is_believed(conversation, text) && !doc_get_flag(conversation->state, "reports")
			    ? ENTRY_USER
			    : ENTRY_UNVERIFIED,
		    text, NULL);
}

bool conversation_add_said(struct conversation *conversation, const char *text)
{
	char *seen =
		conversation->user_input ? user_input_claim(conversation->user_input, text) : NULL;
	bool spoke = seen || is_believed(conversation, text);

	if (spoke)
		add(conversation, ENTRY_USER, seen ? seen : text, NULL);
	if (!spoke || (seen && !text_is(seen, text)))
		add(conversation, ENTRY_UNVERIFIED, text, NULL);
	free(seen);
	return spoke;
}

bool conversation_add_prompt(struct conversation *conversation, const char *text)
{
	note_text(conversation, "reported", text, true);
	doc_set_int(conversation->state, "prompts",
		    doc_get_int(conversation->state, "prompts") + 1);
	return conversation_add_said(conversation, text);
}

void conversation_add_goal(struct conversation *conversation, const char *text, bool by_user)
{
	char *typed, *seen;

	if (!text || knows_text(conversation, "goals", text))
		return;
	note_text(conversation, "goals", text, true);
	typed = mem_printf("/goal %s", text);
	seen = conversation->user_input ? user_input_claim(conversation->user_input, typed) : NULL;
	by_user = conversation->user_input ? text_is(seen, typed)
					   : by_user && !conversation->resuming;
	add(conversation, by_user ? ENTRY_GOAL : ENTRY_UNVERIFIED, text, text);
	free(seen);
	free(typed);
}

void conversation_add_reply(struct conversation *conversation, const char *text)
{
	char *identity;

	if (!text)
		return;
	identity =
		mem_printf("%lld %s", (long long)doc_get_int(conversation->state, "prompts"), text);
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
		if (doc_get_text(input, prompt_keys[i]))
			note_text(conversation, "own", doc_get_text(input, prompt_keys[i]), true);
	buf_printf(&text, "%s ", name);
	if (json_is_string(input))
		buf_add_text(&text, json_string_value(input));
	else if (input)
		doc_dump(&text, input);
	add(conversation, ENTRY_TOOL_CALL, buf_text(&text), id);
	buf_release(&text);
}

void conversation_add_result(struct conversation *conversation, const char *id,
			     const json_t *output)
{
	struct buf text = BUF_INIT;

	conversation_flatten(&text, output);
	add(conversation, ENTRY_TOOL_RESULT, buf_text(&text), id);
	buf_release(&text);
}
