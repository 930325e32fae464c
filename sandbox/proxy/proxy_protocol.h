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

	/* The supervisor opens with this, and PROXY_DONE brings the CA's certificate, as PEM. */
	PROXY_CERTIFICATE,
	/*
	 * From the supervisor: each request of this client is to be judged. It answers
	 * PROXY_REQUEST in the connector's place, or opens for a forwarded port. The body is the
	 * host, the port, and the texts that are the decoys bound there. The first descriptor is a
	 * file of the PEM certificates that a server's must lead to, the same all run; read it with
	 * pread(). For a forwarded port, the client's socket follows, and any name of the loopback
	 * is its Host.
	 */
	PROXY_OPEN,
	/*
	 * The proxy asks, for each request: whether it is over TLS, whether it needs a socket to
	 * the server, its enum request_kind, method, path with query, the start of its body or
	 * NULL, and the texts that are the decoys in its headers; then what git_request.h says of a
	 * push, if it has to do with one. The answer is PROXY_REFUSED,
	 * PROXY_UNREACHABLE, or PROXY_ALLOWED after PROXY_CONNECTED if it needed a socket.
	 */
	PROXY_JUDGE,
	/* For each of those decoys: the user that Basic must name or NULL, and the real value. */
	PROXY_ALLOWED,
	/*
	 * The supervisor opens with the "git_ssh" of an inspection, what a client writes to
	 * git-receive-pack, and a socket to ssh. The proxy asks for at most one request.
	 */
	PROXY_GIT_STREAM,
	/*
	 * The proxy may ask this once after an allow, if the server has closed during the review.
	 * The answer is the connector's.
	 */
	PROXY_RECONNECT,
	/*
	 * The proxy itself will not go on: whether that is for the request that was just allowed,
	 * and the reason. The answer, of the same kind, says that it has been recorded.
	 */
	PROXY_FAILED,
};

enum request_kind { REQUEST_WRITE, REQUEST_READ };

enum {
	PROXY_SEED_BYTES = 32, /* the set-up message has the seed of the CA's key, in hex */
	PROXY_PATH_MAX_BYTES = 16 << 10,
	PROXY_BODY_START_BYTES = 4096,
	PROXY_MAX_DECOYS = 16, /* in one request */
};

struct proxy_request {
	struct host_port destination;
	uint8_t tunnel; /* 0 for one plain HTTP exchange */
};

extern const struct helper_program proxy_program;
