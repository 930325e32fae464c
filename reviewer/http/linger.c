#include "reviewer/http/linger.h"

#include "policy/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINGER_MS = 5000, LINGER_MAX_COUNT = 256 };

struct lingerer {
	struct lingerers *owner;
	struct loop_watch watch;
	struct loop_timer timer;
	LIST_ENTRY(lingerer) link;
};

static void end(void *arg)
{
	struct lingerer *lingerer = arg;

	loop_unwatch(lingerer->owner->loop, &lingerer->watch);
	loop_stop_timer(lingerer->owner->loop, &lingerer->timer);
	close(lingerer->watch.fd);
	LIST_REMOVE(lingerer, link);
	lingerer->owner->count--;
	free(lingerer);
}

static void discard(void *arg, uint32_t events)
{
	struct lingerer *lingerer = arg;
	char bytes[1 << 16];
	ssize_t got = recv(lingerer->watch.fd, bytes, sizeof(bytes), MSG_DONTWAIT);

	(void)events;
	if (got == 0 || (got < 0 && errno != EAGAIN))
		end(lingerer);
}

void linger_add(struct lingerers *lingerers, int fd)
{
	struct lingerer *lingerer;
	struct error ignored;

	if (lingerers->count >= LINGER_MAX_COUNT)
		return;
	lingerer = mem_alloc(sizeof(*lingerer));
	*lingerer = (struct lingerer){
		.owner = lingerers,
		.watch = { .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .ready = discard, .arg = lingerer },
		.timer = { .fire = end, .arg = lingerer },
	};
	LIST_INSERT_HEAD(&lingerers->list, lingerer, link);
	lingerers->count++;
	loop_start_timer(lingerers->loop, &lingerer->timer, LINGER_MS);
	if (loop_watch(lingerers->loop, &lingerer->watch, EPOLLIN, &ignored) < 0)
		end(lingerer);
}

void linger_release(struct lingerers *lingerers)
{
	for (struct lingerer *lingerer = LIST_FIRST(&lingerers->list), *next; lingerer;
	     lingerer = next) {
		next = LIST_NEXT(lingerer, link);
		end(lingerer);
	}
}
