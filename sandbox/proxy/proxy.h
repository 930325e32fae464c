/* One client of approvd-proxy, on a thread of its own, and the steps that serve it. */
#pragma once

#include "sandbox/proxy/authority.h"
#include "sandbox/proxy/echo.h"
#include "sandbox/proxy/flow.h"
#include "sandbox/proxy/http.h"
#include "sandbox/proxy/tls.h"

/* What all clients have in common. It lasts as long as the process. */
struct proxy_shared {
	struct authority authority;
	struct tls_trust trust;
	pthread_mutex_t lock;
	struct map echoes; /* a struct echo of what each host and port has been sent */
};

enum proxy_result {
	RESULT_MALFORMED,
	RESULT_UNSUPPORTED,
	RESULT_REFUSED,
	RESULT_UNREACHABLE,
	RESULT_OPEN
};

struct proxy_session {
	struct proxy_shared *shared;
	int supervisor;
	bool done; /* PROXY_DONE has been sent */
	struct message answer;
	struct stream client, server;
	struct host_port destination;
	bool socks;       /* the client waits for a SOCKS reply */
	bool tunnel;      /* it speaks to the server, not to a proxy */
	bool forwards;    /* requests go to the host's own proxy, as they are */
	struct buf login; /* the header for that proxy, or nothing */
	struct error err; /* what the client is told */

	/* If each request is judged: */
	bool opened;
	bool loopback; /* it came by a forwarded port */
	int trust_fd;
	struct strlist decoys;
	bool reused; /* the server's connection has carried a request */

	/* Of the present request: */
	struct http_request request;
	struct buf content; /* what was read of its body and not yet sent on, without chunks */
	struct echo echo;   /* what to hide in its response */
};

/* proxy.c. The answer is in session->answer. If it watches, a client that closes ends the wait. */
MUST_CHECK int proxy_ask(struct proxy_session *session, const struct message *question,
			 bool watches);
/* Words the error for an answer that is no allow. */
enum proxy_result proxy_take_refusal(struct proxy_session *session);
/* Puts the destination before the error, and returns the result. */
enum proxy_result proxy_fail(struct proxy_session *session, enum proxy_result result);
/* Tells the client. Unless the way is open, this ends the connection and fails. */
int proxy_reply(struct proxy_session *session, enum proxy_result result);

/* upstream.c. Takes the socket of PROXY_CONNECTED, in place of any earlier one. */
MUST_CHECK int upstream_connect(struct proxy_session *session, struct message *connected);

/* opened.c. Reads PROXY_OPEN; then has each request judged, until the connection ends. */
MUST_CHECK int opened_init(struct proxy_session *session, struct message *open);
void opened_serve(struct proxy_session *session);
/* Has the error put before the user and into the audit. Returns -1. */
int opened_report(struct proxy_session *session, bool was_allowed);

/* git_stream.c. Serves PROXY_GIT_STREAM. */
void git_stream_serve(struct proxy_session *session, struct message *opening);

/*
 * exchange.c. Reads ahead until session->content has that many bytes or the whole body, which is
 * still sent on afterwards. A client that pauses for EXCHANGE_PAUSE_MS leaves it with less. Fails
 * if the body is malformed or the client has gone.
 */
enum { EXCHANGE_PAUSE_MS = 3000 };
MUST_CHECK int exchange_read_ahead(struct proxy_session *session, size_t len);
/* Sends the request on, and the response back. Returns whether the connection goes on. */
bool exchange_run(struct proxy_session *session);
/* Makes ready for the next request. */
void exchange_release(struct proxy_session *session);
