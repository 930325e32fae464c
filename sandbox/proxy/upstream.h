/*
 * The host's own proxy, from the launcher's environment. Its credentials go to it alone: never into
 * the sandbox, a record or an error. Immutable once read.
 */
#pragma once

#include "sandbox/proxy/stream.h"
#include "sandbox/proxy/target.h"

struct upstream {
	enum { UPSTREAM_NONE, UPSTREAM_UNUSABLE, UPSTREAM_HTTP, UPSTREAM_SOCKS } kind;
	const char *variable;
	struct host_port target;
	struct buf user, password;
	struct buf headers; /* Proxy-Authorization, or nothing */
};

struct upstreams {
	struct upstream tunnels, requests;
	char *exceptions; /* NO_PROXY */
};

void upstreams_init(struct upstreams *upstreams);
void upstreams_release(struct upstreams *upstreams);
/* NULL when the target is reached directly. */
const struct upstream *upstreams_choose(const struct upstreams *upstreams,
					const struct host_port *target, bool tunnel);

MUST_CHECK int upstream_connect(const struct upstream *upstream, struct stream *stream,
				struct error *err);
/* Asks the connected proxy for a tunnel. */
MUST_CHECK int upstream_tunnel(const struct upstream *upstream, struct stream *stream,
			       const struct host_port *target, struct error *err);
