/* Follows an agent's transcript, a file of JSON lines that only grows. Each byte is read once. */
#pragma once

#include "sandbox/inspector/hook/conversation.h"

enum {
	/* Of a backlog, such as a resumed conversation, only this much is read in full... */
	TRANSCRIPT_RECENT_BYTES = 1 << 20,
	/* ...and this much is searched for the user's words. */
	TRANSCRIPT_MAX_BYTES = 1 << 30,
	TRANSCRIPT_LINE_MAX_BYTES = 16 << 20, /* a longer line is skipped */
};

/*
 * The transcript that belongs with an event, or -1. The hook's own process opens it, so that the
 * supervisor reads nothing that the sandbox could not.
 */
MUST_CHECK int transcript_open(const struct event *event);
/* Enters the complete lines that the conversation has not seen. fd may be -1, or anything at all.
 */
void transcript_read(struct conversation *conversation, int fd);
