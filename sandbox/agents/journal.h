/*
 * Builds a conversation's thread from hook events and transcript rows, and decides whose words are
 * whose. Both sources tell much the same, at different times, so each fact is entered once. It also
 * remembers the little that one event must know of earlier ones. One thread at a time.
 */
#pragma once

#include "sandbox/agents/adapter.h"

struct words;

enum {
	JOURNAL_EVIDENCE_MAX_BYTES = 6000, /* of a call or result; the middle of more is left out */
	JOURNAL_MESSAGE_MAX_BYTES = 1 << 20, /* likewise; escaped, it still fits one request */
	JOURNAL_MAX_NOTES = 64,              /* of each topic; the oldest are forgotten */
};

struct journal {
	const struct adapter *adapter;
	/* What the supervisor saw the user say. NULL without `run`: the agent is then believed. */
	struct words *words;
	json_t *state;   /* a small object, which its owner keeps from one event to the next */
	json_t *entries; /* an array that grows; its owner takes from it */
	bool resuming; /* the transcript's rows are from an earlier run, perhaps one in a sandbox */
};

/* A prompt, or an answer to a question, that a hook reports. True if the user did say it. */
bool journal_add_prompt(struct journal *journal, const char *text);
bool journal_add_said(struct journal *journal, const char *text);

/* Any text, id or JSON may be NULL in these. The first two are for what a transcript claims. */
void journal_add_words(struct journal *journal, const char *text);
void journal_add_goal(struct journal *journal, const char *text, bool by_user);
void journal_add_reply(struct journal *journal, const char *text);
void journal_add_call(struct journal *journal, const char *id, const char *name,
		      const json_t *input);
void journal_add_result(struct journal *journal, const char *id, const json_t *output);
/* Appends the text of what a tool gave. */
void journal_flatten(struct buf *out, const json_t *value);
/* Whether text opens with a tag such as <task-notification>, as what an agent injects does. */
bool journal_is_tagged(const char *text);

/* Notes by topic and key. A NULL key does nothing, and a NULL value forgets the note. */
void journal_note(struct journal *journal, const char *topic, const char *key, const char *value);
/* Borrowed until the next change; NULL if there is none. */
const char *journal_recall(const struct journal *journal, const char *topic, const char *key);
