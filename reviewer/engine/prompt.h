/* What the model reads: the instructions, and for one review the thread and the record. */
#pragma once

#include "policy/config/config.h"
#include "reviewer/model/answer.h"
#include "store/audit.h"

/* The part that every review under one configuration shares. A heap string. */
MUST_CHECK char *prompt_instructions(const struct config *config);
/* The most that prompt_write() gives to the history. */
int64_t prompt_history_bytes(const char *instructions, int64_t max_input_tokens);
/*
 * Given its instructions, writes the question's prompt: the thread, an entry to a line, then the
 * record. entries, which may be NULL, is what store_read_thread() gives. History is trimmed to
 * max_input_tokens; the action never is, so check tokens. approved says that a person has approved
 * this action. The same arguments always give the same text.
 */
void prompt_write(struct question *question, int64_t max_input_tokens, const json_t *entries,
		  const struct record *record, bool approved);

/* The audit_operation of /v1/audit/story: audit_story(), with the "prompt" that a model read. */
MUST_CHECK int prompt_story_query(struct store *store, const struct audit_query *query,
				  struct audit_answer *answer, struct error *err);

/* The thread. stored has "seq" numbers and may have gaps; context follows. Either may be NULL. */
void history_write(struct buf *out, const json_t *stored, const json_t *context, size_t max_bytes);
/* A new reference to a JSON string, or to its two ends around a mark. max_bytes is at least 64. */
MUST_CHECK json_t *history_shorten(const json_t *text, size_t max_bytes);
/* Shortens a checked entry's text, in place, to what a history could show of it and a margin. */
void history_shorten_entry(json_t *entry);
/* Appends a value as one line of JSON in which nothing is invisible or looks like a line break. */
void history_add_json(struct buf *out, const json_t *value);
