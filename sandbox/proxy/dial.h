/* Looks a host up, and connects to the very addresses that were found. Safe from any thread. */
#pragma once

#include "sandbox/proxy/stream.h"
#include "sandbox/proxy/target.h"

enum { DIAL_MAX_ADDRESSES = 16 };

struct addresses {
	union address items[DIAL_MAX_ADDRESSES];
	size_t count;
};

/* Makes sockets in another network namespace. Zeroed, it makes them in this one. */
struct socket_maker {
	int (*make)(void *arg, int family);
	void *arg;
};

MUST_CHECK int dial_resolve(struct addresses *addresses, const struct host_port *target, int stop,
			    int timeout_ms, struct error *err);
/* 127.0.0.1 and ::1. */
void dial_loopback(struct addresses *addresses, int port);
/* Sets stream->fd to the first address that answers. A silent one does not hold up the next. */
MUST_CHECK int dial_connect(struct stream *stream, const struct addresses *addresses,
			    struct socket_maker maker, struct error *err);
