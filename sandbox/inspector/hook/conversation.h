/*
 * Builds a conversation's thread from hook events and transcript rows, and decides whose words are
 * whose. Both sources tell much the same, at different times, so each fact is entered once. It also
 * remembers the little that one event must know of earlier ones. One thread at a time.
 */
#pragma once

#include "sandbox/agents/adapter.h"

struct user_input;

enum {
	CONVERSATION_EVIDENCE_MAX_BYTES =
		6000, /* of a call or result; the middle of more is left out */
	CONVERSATION_MESSAGE_MAX_BYTES = 1 << 20, /* likewise; escaped, it still fits one request */
	CONVERSATION_MAX_NOTES = 64,              /* of each topic; the oldest are forgotten */
};

struct conversation {
	const struct adapter *adapter;
	/* What the supervisor saw the user say. NULL without `run`: the agent is then believed. */
	struct user_input *user_input;
	json_t *state;   /* a small object, which its owner keeps from one event to the next */
	json_t *entries; /* an array that grows; its owner takes from it */
	bool resuming; /* the transcript's rows are from an earlier run, perhaps one in a sandbox */
};

/* A prompt, or an answer to a question, that a hook reports. True if the user did say it. */
bool conversation_add_prompt(struct conversation *conversation, const char *text);
bool conversation_add_said(struct conversation *conversation, const char *text);

/* Any text, id or JSON may be NULL in these. The first two are for what a transcript claims. */
void conversation_add_words(struct conversation *conversation, const char *text);
void conversation_add_goal(struct conversation *conversation, const char *text, bool by_user);
void conversation_add_reply(struct conversation *conversation, const char *text);
void conversation_add_call(struct conversation *conversation, const char *id, const char *name,
			   const json_t *input);
void conversation_add_result(struct conversation *conversation, const char *id,
			     const json_t *output);
/* Appends the text of what a tool gave. */
void conversation_flatten(struct buf *out, const json_t *value);
/* Whether text opens with a tag such as <task-notification>, as what an agent injects does. */
bool conversation_is_tagged(const char *text);

/* Notes by topic and key. A NULL key does nothing, and a NULL value forgets the note. */
void conversation_note(struct conversation *conversation, const char *topic, const char *key,
		       const char *value);
/* Borrowed until the next change; NULL if there is none. */
const char *conversation_recall(const struct conversation *conversation, const char *topic,
				const char *key);
