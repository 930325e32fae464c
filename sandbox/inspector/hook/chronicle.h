/* Tells a conversation what one hook event, and the transcript up to it, add to the conversation.
 */
#pragma once

#include "sandbox/inspector/hook/conversation.h"

enum speaker {
	SPEAKER_NONE,
	SPEAKER_UNKNOWN, /* a prompt that is not known to be the user's */
	SPEAKER_USER,    /* starts a turn */
};

/* transcript is as transcript_read() takes it. */
enum speaker chronicle_add(struct conversation *conversation, const struct event *event,
			   int transcript);
