/*
 * Closing a socket with unread input resets it, and the client loses a refusal that was sent before
 * its body was through. So such a socket is kept for a moment and its input thrown away.
 */
#include "reviewer/http/listener.h"

enum { LINGER_MS = 5000, LINGER_MAX_COUNT = 256 };

struct closing_socket {
	struct lingering_close *owner;
	struct loop_watch watch;
	struct loop_timer timer;
	LIST_ENTRY(closing_socket) link;
};

static void end(void *arg)
{
	struct closing_socket *closing = arg;

	loop_unwatch(closing->owner->loop, &closing->watch);
	loop_stop_timer(closing->owner->loop, &closing->timer);
	close(closing->watch.fd);
	LIST_REMOVE(closing, link);
	closing->owner->count--;
	free(closing);
}

static void discard(void *arg)
{
	struct closing_socket *closing = arg;
	char bytes[1 << 16];
	ssize_t got = recv(closing->watch.fd, bytes, sizeof(bytes), MSG_DONTWAIT);

	if (got == 0 || (got < 0 && errno != EAGAIN))
		end(closing);
}

void lingering_close_add(struct lingering_close *lingering, int fd)
{
	if (lingering->count >= LINGER_MAX_COUNT)
		return;
	struct closing_socket *closing = mem_alloc(sizeof(*closing));
	*closing = (struct closing_socket){
		.owner = lingering,
		.watch = { .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .ready = discard, .arg = closing },
		.timer = { .fire = end, .arg = closing },
	};
	LIST_INSERT_HEAD(&lingering->list, closing, link);
	lingering->count++;
	loop_start_timer(lingering->loop, &closing->timer, LINGER_MS);
	if (loop_watch(lingering->loop, &closing->watch, EPOLLIN, ERROR_IGNORED) < 0)
		end(closing);
}

void lingering_close_release(struct lingering_close *lingering)
{
	for (struct closing_socket *closing = LIST_FIRST(&lingering->list), *next; closing;
	     closing = next) {
		next = LIST_NEXT(closing, link);
		end(closing);
	}
}
