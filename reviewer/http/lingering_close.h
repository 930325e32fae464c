/*
 * Closing a socket with unread input resets it, and the client loses a refusal that was sent before
 * its body was through. So such a socket is kept for a moment and its input thrown away.
 */
#pragma once

#include "reviewer/loop.h"

#include <sys/queue.h>

struct lingering_close {
	struct loop *loop;
	LIST_HEAD(, closing_socket) list;
	size_t count;
};

/* Holds a duplicate of fd until the client closes, for a few seconds at most. */
void lingering_close_add(struct lingering_close *lingering, int fd);
void lingering_close_release(struct lingering_close *lingering);
