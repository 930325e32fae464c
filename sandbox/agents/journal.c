#include "sandbox/agents/journal.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/entry.h"
#include "policy/mask.h"
#include "sandbox/supervisor/words.h"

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

/* Masking comes first, since half a secret is no longer recognised. */
static json_t *shortened_entry(enum entry_role role, const char *whole)
{
	bool is_tools = role == ENTRY_TOOL_CALL || role == ENTRY_TOOL_RESULT;
	size_t most = is_tools ? JOURNAL_EVIDENCE_MAX_BYTES : JOURNAL_MESSAGE_MAX_BYTES;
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
static void add(struct journal *journal, enum entry_role role, const char *text,
		const char *identity)
{
	char id[DIGEST_SIZE];
	json_t *entry;

	if (!text || !text[0])
		return;
	entry = shortened_entry(role, text);
	if (identity) {
		digest(id, entry_is_words(role) ? "words" : entry_role_name(role), identity);
		doc_set_text(entry, "id", id);
	}
	json_array_append_new(journal->entries, entry);
}

/* Tools give a string, content blocks, or an object that holds either. */
void journal_flatten(struct buf *out, const json_t *value)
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
		journal_flatten(out, item);
	for (i = 0; i < COUNT_OF(keys); i++) {
		item = json_object_get(value, keys[i]);
		found |= item != NULL;
		if (item)
			journal_flatten(out, item);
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

/* A transcript can be edited, so it is believed only of an agent that reports no prompts itself. */
void journal_add_words(struct journal *journal, const char *text)
{
	if (!text)
		return;
	if (knows_text(journal, "reported", text))
		note_text(journal, "reported", text, false);
	else
		add(journal,
		    is_believed(journal, text) && !doc_get_flag(journal->state, "reports")
			    ? ENTRY_USER
			    : ENTRY_UNVERIFIED,
		    text, NULL);
}

bool journal_add_said(struct journal *journal, const char *text)
{
	char *seen = journal->words ? words_claim(journal->words, text) : NULL;
	bool spoke = seen || is_believed(journal, text);

	if (spoke)
		add(journal, ENTRY_USER, seen ? seen : text, NULL);
	if (!spoke || (seen && !text_is(seen, text)))
		add(journal, ENTRY_UNVERIFIED, text, NULL);
	free(seen);
	return spoke;
}

bool journal_add_prompt(struct journal *journal, const char *text)
{
	note_text(journal, "reported", text, true);
	doc_set_int(journal->state, "prompts", doc_get_int(journal->state, "prompts") + 1);
	return journal_add_said(journal, text);
}

void journal_add_goal(struct journal *journal, const char *text, bool by_user)
{
	char *typed, *seen;

	if (!text || knows_text(journal, "goals", text))
		return;
	note_text(journal, "goals", text, true);
	typed = mem_printf("/goal %s", text);
	seen = journal->words ? words_claim(journal->words, typed) : NULL;
	by_user = journal->words ? text_is(seen, typed) : by_user && !journal->resuming;
	add(journal, by_user ? ENTRY_GOAL : ENTRY_UNVERIFIED, text, text);
	free(seen);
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

void journal_add_call(struct journal *journal, const char *id, const char *name,
		      const json_t *input)
{
	static const char *const prompt_keys[] = { "prompt", "message" };
	struct buf text = BUF_INIT;

	if (!name)
		return;
	for (size_t i = 0; i < COUNT_OF(prompt_keys); i++)
		if (doc_get_text(input, prompt_keys[i]))
			note_text(journal, "own", doc_get_text(input, prompt_keys[i]), true);
	buf_printf(&text, "%s ", name);
	if (json_is_string(input))
		buf_add_text(&text, json_string_value(input));
	else if (input)
		doc_dump(&text, input);
	add(journal, ENTRY_TOOL_CALL, buf_text(&text), id);
	buf_release(&text);
}

void journal_add_result(struct journal *journal, const char *id, const json_t *output)
{
	struct buf text = BUF_INIT;

	journal_flatten(&text, output);
	add(journal, ENTRY_TOOL_RESULT, buf_text(&text), id);
	buf_release(&text);
}
