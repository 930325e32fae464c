/*
 * Without `run` each hook call is a process of its own, so a conversation's conversation is kept in
 * two files: its state, and the entries that no review has needed yet. An open session is locked.
 */
#pragma once

#include "sandbox/inspector/hook/conversation.h"

struct reviewer_client;

enum {
	SESSION_BATCH_BYTES =
		1 << 20, /* entries beyond this are sent without waiting for a review */
	SESSION_KEPT_DAYS = 14,
};

struct session {
	struct conversation conversation;
	int state_fd;
	int entries_fd;
};

/* Close it after a failure too. */
MUST_CHECK int session_open(struct session *session, const struct hook_format *format,
			    const char *id, struct error *err);
/* Stores the conversation's entries, which it has masked, and its state. */
MUST_CHECK int session_save(struct session *session, struct error *err);
bool session_is_full(const struct session *session);
/* Sends the stored entries to the thread, and forgets them once they have arrived. */
MUST_CHECK int session_send(struct session *session, struct reviewer_client *client,
			    const char *thread, struct error *err);
void session_close(struct session *session);
