/*
 * Outgoing requests that are safe to repeat: each is tried again after a lost connection, a 429 or
 * a 5xx, with jittered back-off and the server's Retry-After. Loop thread only.
 */
#pragma once

#include "reviewer/model/transport.h"

#include <sys/queue.h>

struct http_retry {
	struct transport transport;
	LIST_HEAD(, http_retry_request) requests;
	size_t count; /* of them */
};

#define HTTP_RETRY_INIT(loop) ((struct http_retry){ .transport = { loop, .max_connections = 256 } })

/* Drops the requests that are left, without calling their done. */
void http_retry_release(struct http_retry *retry);

/*
 * Copies all of the request, whose timeout_ms is for one try; total_ms is for all of them. done
 * gets the last reply, once, and never from within this call. The request is then gone.
 */
struct http_retry_request *
http_retry_send(struct http_retry *retry, const struct transport_request *request, int64_t total_ms,
		void (*done)(void *arg, const struct transport_reply *reply), void *arg);
/* Ends a request without calling done. */
void http_retry_cancel(struct http_retry_request *pending);

/* Refuses a URL that is not https, unless it is plain HTTP to this machine or that is allowed. */
MUST_CHECK int http_retry_check_url(const char *url, bool allow_plain_http, struct error *err);
