/* Speaks to the host's own proxy. Its login goes to it alone: never to a client or an error. */
#pragma once

#include "sandbox/proxy/stream.h"

struct upstream {
	enum upstream_kind kind;
	const char *user, *password; /* borrowed; user is NULL if there is no login */
};

/* Appends the Proxy-Authorization header, if there is a login. */
void upstream_add_login(const struct upstream *upstream, struct buf *headers);
/* Asks the proxy at the other end of the stream for a tunnel. */
MUST_CHECK int upstream_open_tunnel(const struct upstream *upstream, struct stream *stream,
				    const struct host_port *destination, struct error *err);
