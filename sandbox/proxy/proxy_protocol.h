/*
 * The messages to and from approvd-proxy. Each client has a helper connection of its own, which the
 * supervisor lends to the connector, so the proxy never says which client it speaks for. When
 * either shuts that connection, the proxy drops the client.
 */
#pragma once

#include "policy/config/upstream_env.h"
#include "sandbox/helper_main.h"

#define PROXY_PROGRAM "approvd-proxy"

/* The longest that the proxy waits for one head, of which SOCKS has two. */
enum { PROXY_TIMEOUT_MS = 30000 };

enum proxy_message {
	/* The supervisor opens with the first of these, or the connector with another. */
	PROXY_PING = 1,
	PROXY_FORWARD, /* two sockets to join: the sandbox's, then the host's */
	PROXY_CLIENT,  /* a socket that speaks HTTP or SOCKS */
	/* The proxy asks once for a client. The body is one struct proxy_request. */
	PROXY_REQUEST,
	/* The connector answers: with a text that says why not, or with a socket. */
	PROXY_REFUSED,
	PROXY_UNREACHABLE,
	PROXY_CONNECTED, /* with the upstream proxy's variable, upstream_kind, user and password */
	/* The proxy's last word. If it then shuts its half, the client has stopped waiting. */
	PROXY_DONE,
};

struct proxy_request {
	struct host_port destination;
	uint8_t tunnel; /* 0 for one plain HTTP exchange */
};

extern const struct helper_program proxy_program;
