#include "sandbox/asker/user_words.h"

#include "policy/entry.h"
#include "sandbox/asker/user_input.h"
#include "sandbox/inspector/inspector_protocol.h"

/* Returns the user's own text behind a claim, for the caller to free; or NULL. */
static char *verify_claim(struct user_input *user_input, enum hook_claim claim, const char *text)
{
	char *typed = mem_printf("%s%s", claim == CLAIM_GOAL ? "/goal " : "", text);
	char *seen = user_input_claim(user_input, typed);

	if (claim == CLAIM_GOAL) {
		bool is_exact = text_is(seen, typed);

		free(seen);
		seen = is_exact ? mem_strdup(text) : NULL;
	}
	free(typed);
	return seen;
}

/*
 * Returns whether the user spoke. A prompt that the agent completed enters twice: as it was typed,
 * and unverified as reported.
 */
static bool take_entry(struct user_input *user_input, struct message *request, json_t *entries)
{
	enum entry_role role = (enum entry_role)message_take_int(request, 0, ENTRY_UNVERIFIED);
	const char *text = message_take_text(request), *id = message_take_text(request);
	enum hook_claim claim = (enum hook_claim)message_take_int(request, CLAIM_NONE, CLAIM_GOAL);
	const char *claimed = message_take_text(request);
	char *seen =
		claim != CLAIM_NONE && claimed ? verify_claim(user_input, claim, claimed) : NULL;
	const bool spoke = seen && claim == CLAIM_PROMPT;

	if (seen)
		entry_append(
			entries,
			entry_new_shortened(claim == CLAIM_GOAL ? ENTRY_GOAL : ENTRY_USER, seen),
			id);
	if (text && !text_is(seen, claimed))
		entry_append(entries, entry_new(role, text), id);
	free(seen);
	return spoke;
}

/* Takes the entries. */
static void add(struct asker *asker, json_t *entries, bool spoke, struct message *answer)
{
	struct backlog *backlog = &asker->backlog;
	json_t *entry;
	size_t i;
	struct strlist words = STRLIST_INIT;

	json_array_foreach (entries, i, entry)
		if (entry_role(entry) == ENTRY_USER)
			strlist_add(&words, jsonx_get_text(entry, "text"));
	if (spoke)
		turns_restart(&asker->turns);
	backlog_add(backlog, entries);
	message_add_int(answer, spoke);
	message_add_int(answer, backlog_is_full(backlog) ||
					(backlog->has_words && asker->reviews_under_way));
	message_add_texts(answer, words.items);
	strlist_release(&words);
}

int user_words_add_entries(struct asker *asker, struct message *request, struct message *answer,
			   struct error *err)
{
	json_t *entries = json_array();
	bool spoke = false;

	for (int64_t left = message_take_int(request, 0, INT32_MAX);
	     left > 0 && !request->malformed; left--)
		spoke |= take_entry(asker->user_input, request, entries);
	json_t *secrets = message_take_json(request);
	known_secrets_add_all(asker->secrets, secrets);
	json_decref(secrets);
	if (message_check(request, err) < 0) {
		json_decref(entries);
		return -1;
	}
	add(asker, entries, spoke, answer);
	return 0;
}

/* The line goes whole, since the reviewer must mask it before it is cut. */
int user_words_add_step(struct asker *asker, struct message *request, struct message *answer,
			struct error *err)
{
	const char *line = message_take_text(request);
	struct strlist texts = STRLIST_INIT;

	if (message_check(request, err) < 0)
		return -1;
	json_t *entries = json_array();
	user_input_take_new(asker->user_input, &texts);
	for (size_t i = 0; i < texts.count; i++)
		json_array_append_new(entries, entry_new_shortened(ENTRY_USER, texts.items[i]));
	if (line) {
		char *text = mem_printf("shell %s", line);

		json_array_append_new(entries, entry_new(ENTRY_TOOL_CALL, text));
		free(text);
	}
	add(asker, entries, texts.count, answer);
	strlist_release(&texts);
	return 0;
}

static char *without_quoting(const char *text)
{
	struct buf bare = BUF_INIT;

	for (; *text; text++)
		if (!isspace((unsigned char)*text) && !strchr("'\"\\", *text))
			buf_add_char(&bare, *text);
	return buf_take(&bare);
}

/* An agent gives the shell the command as it is, or at the end of a set-up of its own. */
static bool runs_message(const char *message, const void *line)
{
	static const char *const openings[] = { "eval", "-c", "-lc", "{" };
	char *command = without_quoting(message + strspn(message, "!")),
	     *bare = without_quoting(line);
	bool runs = *command && text_is(bare, command);

	for (size_t i = 0; *command && i < COUNT_OF(openings); i++) {
		char *wrapped = mem_printf("%s%s", openings[i], command);
		const char *at = strstr(bare, wrapped);

		runs |= at && strchr("<&;}", at[strlen(wrapped)]);
		free(wrapped);
	}
	free(command);
	free(bare);
	return runs;
}

int user_words_claim_command(struct asker *asker, struct message *request, struct message *answer,
			     struct error *err)
{
	const char *line = message_take_text(request);

	if (message_check(request, err) < 0)
		return -1;
	char *typed = user_input_claim_command(asker->user_input, runs_message, line);
	if (typed) {
		turns_restart(&asker->turns);
		backlog_add(&asker->backlog,
			    json_pack("[o]", entry_new_shortened(ENTRY_USER, typed)));
	}
	message_add_text(answer, typed);
	free(typed);
	return 0;
}
