/*
 * Closing a socket with unread input resets it, and the client loses a refusal that was sent before
 * its body was through. So such a socket is kept for a moment and its input thrown away.
 */
#pragma once

#include "reviewer/loop.h"

#include <sys/queue.h>

struct lingerers {
	struct loop *loop;
	LIST_HEAD(, lingerer) list;
	size_t count;
};

/* Holds a duplicate of fd until the client closes, for a few seconds at most. */
void linger_add(struct lingerers *lingerers, int fd);
void linger_release(struct lingerers *lingerers);
