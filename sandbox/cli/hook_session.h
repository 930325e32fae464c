/*
 * Without `run` each hook call is a process of its own, so a conversation is kept in two files: its
 * state, and the entries that no review has needed yet. An open session is locked.
 */
#pragma once

#include "sandbox/inspector/hook/conversation.h"

struct known_secrets;
struct reviewer_client;

struct hook_session {
	struct conversation conversation;
	int state_fd;
	int entries_fd;
};

/* Close it after a failure too. */
MUST_CHECK int hook_session_open(struct hook_session *session, const struct hook_format *format,
				 const char *id, struct error *err);
/* Stores the masked entries, then the state: a crash between them repeats some, and loses none. */
MUST_CHECK int hook_session_save(struct hook_session *session, struct error *err);
/* Whether the entries should be sent without waiting for a review. */
bool hook_session_is_full(const struct hook_session *session);
/* Sends the stored entries to the thread, and forgets them once they have arrived. */
MUST_CHECK int hook_session_send(struct hook_session *session, struct known_secrets *secrets,
				 struct reviewer_client *client, const char *thread,
				 struct error *err);
void hook_session_close(struct hook_session *session);
