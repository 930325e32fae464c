/*
 * A thread's entries on their way to the reviewer. They wait here until a review needs them, so a
 * run that stays inside starts no reviewer and a hook waits for no commit. Safe from any thread.
 */
#pragma once

#include "policy/base/doc.h"

#include <pthread.h>

/* Beyond this they are sent; if that fails, only what the user said is kept. */
enum { BACKLOG_MAX_BYTES = 1 << 20 };

struct reviewer_client;

struct backlog {
	struct reviewer_client *client;
	const char *thread;
	pthread_mutex_t sending; /* keeps the order; taken before lock */
	pthread_mutex_t lock;
	json_t *entries;
	_Atomic size_t bytes;
	_Atomic bool has_words; /* in the sense of entry.h */
};

/* Borrows link and thread. */
void backlog_init(struct backlog *backlog, struct reviewer_client *client, const char *thread);
void backlog_release(struct backlog *backlog);
/* Copies an array of entries. */
void backlog_add(struct backlog *backlog, const json_t *entries);
/* Returns once all that was added is durable. On failure it is kept for the next time. */
MUST_CHECK int backlog_send(struct backlog *backlog, struct error *err);
