/*
 * Builds a conversation's thread from hook events and transcript rows, and decides whose words are
 * whose. Both sources tell much the same, at different times, so each fact is entered once. It also
 * remembers the little that one event must know of earlier ones. One thread at a time.
 */
#pragma once

#include "sandbox/inspector/hook/event.h"

enum { CONVERSATION_MAX_NOTES = 64 }; /* of each topic; the oldest are forgotten */

struct conversation {
	const struct hook_format *format;
	/*
	 * Under `run` nothing is entered as the user's. An entry may have a "claim" and the text
	 * that is "claimed", which the supervisor checks. Without `run` the agent is believed.
	 */
	bool supervised;
	json_t *state;   /* a small object, which its owner keeps from one event to the next */
	json_t *entries; /* an array that grows; its owner takes from it */
	bool resuming; /* the transcript's rows are from an earlier run, perhaps one in a sandbox */
};

/*
 * Enters what one hook event, and the transcript up to it, add. transcript is as transcript_read()
 * takes it. Returns whether the user is believed to have spoken, which starts a turn.
 */
bool conversation_add_event(struct conversation *conversation, const struct event *event,
			    int transcript);
/* Whether the event gives a prompt as the user's own, and not as one that the agent injects. */
bool conversation_is_typed_prompt(const struct event *event);
/* Any text, id or JSON may be NULL in these. The first two are for what a transcript claims. */
void conversation_add_words(struct conversation *conversation, const char *text);
void conversation_add_goal(struct conversation *conversation, const char *text, bool by_user);
void conversation_add_reply(struct conversation *conversation, const char *text);
void conversation_add_call(struct conversation *conversation, const char *id, const char *name,
			   const json_t *input);
void conversation_add_result(struct conversation *conversation, const char *id,
			     const json_t *output);
/* Whether text opens with a tag such as <task-notification>, as what an agent injects does. */
bool conversation_is_tagged(const char *text);

/* Notes by topic and key. A NULL key does nothing, and a NULL value forgets the note. */
void conversation_note(struct conversation *conversation, const char *topic, const char *key,
		       const char *value);
/* Borrowed until the next change; NULL if there is none. */
const char *conversation_recall(const struct conversation *conversation, const char *topic,
				const char *key);

/*
 * The transcript that belongs with an event, or -1. The hook's own process opens it, so that the
 * inspector reads nothing that the sandbox could not.
 */
MUST_CHECK int transcript_open(const struct event *event);
/* Enters the complete lines that the conversation has not seen. fd may be -1, or any file. */
void transcript_read(struct conversation *conversation, int fd);
