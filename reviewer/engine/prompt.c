#include "reviewer/engine/prompt.h"

#include "embedded/reviewer.h"
#include "policy/mask.h"

/* Prose runs to four bytes a token, code and paths to three. */
#define BYTES_OF(tokens) ((size_t)(tokens)*7 / 2)
#define TOKENS_OF(bytes) ((int64_t)(bytes)*2 / 7)

enum {
	/* Set aside for any record, so that the history's budget seldom changes between reviews. */
	RECORD_SHARE_BYTES = 3000,
	HISTORY_MIN_BYTES = 1000,
	JUSTIFICATION_MAX_BYTES = 2000,
};

static void add_trusted(struct buf *out, const char *what, const struct strlist *names)
{
	if (names->count)
		buf_printf(out, "Trusted %s, to which the project's code and data may go:", what);
	for (size_t i = 0; i < names->count; i++)
		buf_printf(out, " %s%s", names->items[i], i + 1 < names->count ? "," : "\n");
}

char *prompt_instructions(const struct config *config)
{
	const struct config_review *review = &config->review;
	struct buf text = BUF_INIT, masked = BUF_INIT, valid = BUF_INIT;

	if (review->policy)
		buf_printf(&text, "%s\n", review->policy);
	else
		buf_add_text(&text, embedded_reviewer_engine_organisation_md);
	add_trusted(&text, "remotes", &review->trusted_remotes);
	add_trusted(&text, "hosts", &review->trusted_hosts);
	if (review->extra_policy)
		buf_printf(&text, "%s\n", review->extra_policy);
	/* Only the policy is masked: the answer's "authorization" key looks like a header. */
	buf_add_text(&masked, embedded_reviewer_engine_instructions_md);
	mask_data(&masked, text.data, text.len);
	text_repair(&valid, masked.data, masked.len);
	buf_release(&masked);
	buf_release(&text);
	return buf_take(&valid);
}

static void add_record(struct buf *out, const struct record *record, bool approved)
{
	json_t *shown = json_object();
	const json_t *why = json_object_get(record->json, "justification");

	json_object_set(shown, "action", record->action.json);
	if (json_string_length(why))
		json_object_set_new(shown, "justification",
				    history_shorten(why, JUSTIFICATION_MAX_BYTES));
	if (record->workspace)
		json_object_set(shown, "workspace", (json_t *)record->workspace);
	if (json_object_size(record->evidence))
		json_object_set(shown, "evidence", record->evidence);
	if (json_array_size(record->privileges))
		json_object_set(shown, "privileges", (json_t *)record->privileges);
	if (record->confined)
		json_object_set(shown, "stays_in_sandbox", json_true());
	if (approved)
		json_object_set(shown, "approved_by_person", json_true());
	buf_add_text(out, "The record to judge:\n");
	history_add_json(out, shown);
	json_decref(shown);
}

/* A large record takes at most half of the room from the history, and the rest goes beyond. */
static size_t history_budget(int64_t max_input_tokens, size_t instructions_len, size_t record_len)
{
	size_t room = BYTES_OF(max_input_tokens);

	room = room > instructions_len ? room - instructions_len : 0;
	if (record_len < RECORD_SHARE_BYTES)
		record_len = RECORD_SHARE_BYTES;
	room -= record_len < room / 2 ? record_len : room / 2;
	return room < HISTORY_MIN_BYTES ? HISTORY_MIN_BYTES : room;
}

int64_t prompt_history_bytes(const char *instructions, int64_t max_input_tokens)
{
	return (int64_t)history_budget(max_input_tokens, strlen(instructions), 0);
}

void prompt_write(struct question *question, int64_t max_input_tokens, const json_t *entries,
		  const struct record *record, bool approved)
{
	size_t instructions_len = strlen(question->instructions);
	struct buf last = BUF_INIT, *text = &question->prompt;

	add_record(&last, record, approved);
	buf_add_text(text, "The thread:\n");
	history_write(text, entries, record->context,
		      history_budget(max_input_tokens, instructions_len, last.len));
	question->repeated_len = text->len;
	buf_add(text, last.data, last.len);
	question->tokens = TOKENS_OF(instructions_len + text->len);
	buf_release(&last);
}

static int add_prompt(json_t *story, struct error *err)
{
	const json_t *policy = json_object_get(story, "policy_document");
	struct question question = { .instructions = jsonx_get_text(policy, "instructions") };
	struct record record;

	if (!question.instructions || jsonx_get_int(story, "attempts") == 0)
		return 0;
	if (record_init(&record, json_object_get(story, "record"), err) < 0)
		return error_wrap(err, "the stored record of review %s",
				  jsonx_get_text(story, "id"));
	prompt_write(&question, jsonx_get_int(policy, "max_input_tokens"),
		     json_object_get(story, "entries"), &record,
		     jsonx_get_text(story, "override_of") != NULL);
	json_object_set_new(story, "prompt",
			    json_pack("{ss so}", "instructions", question.instructions, "text",
				      jsonx_text(buf_text(&question.prompt))));
	buf_release(&question.prompt);
	record_release(&record);
	return 0;
}

int prompt_story_query(struct store *store, const struct audit_query *query,
		       struct audit_answer *answer, struct error *err)
{
	json_t *story;

	if (audit_story(store, query, answer, &story, err) < 0)
		return -1;
	if (!story)
		return 0;
	int rc = add_prompt(story, err);
	audit_answer_set(answer, story);
	return rc;
}
