/*
 * Outgoing HTTP, and the one user of libcurl: warm connections, no redirects, http and https only,
 * and no proxy for loopback. Runs on the loop's thread.
 */
#pragma once

#include "reviewer/loop.h"

enum { TRANSPORT_REPLY_MAX_BYTES = 16 << 20, TRANSPORT_CONNECTIONS = 256 };

/* Embedded by the caller, who sets the first two members and zeroes the rest. */
struct transport {
	struct loop *loop;
	long max_connections; /* per host */
	void *multi;          /* libcurl's; made at first need, since setting up TLS takes time */
	struct loop_timer timer;
	size_t under_way; /* transfers */
};

/* Everything is copied. */
struct transport_request {
	const char *url;
	const struct strlist *headers; /* "Name: value"; one with a line break fails the transfer */
	const struct buf *body;        /* JSON to POST; NULL makes it a GET */
	const char *proxy;             /* NULL: the environment's */
	const char *ca_file;           /* NULL: the system's */
	int64_t timeout_ms;            /* of one try */
	/*
	 * 0, or for a request that is safe to repeat, the time for all tries. It is tried again
	 * after a lost connection, a 429 or a 5xx, with jittered back-off and the server's
	 * Retry-After.
	 */
	int64_t retry_for_ms;
	size_t max_reply_bytes; /* 0: TRANSPORT_REPLY_MAX_BYTES */
};

struct transport_reply {
	int status;          /* 0 when no whole reply came */
	const char *failure; /* then why, without the URL */
	bool permanent;      /* and whether trying again cannot help, as with a bad certificate */
	const struct buf *body; /* borrowed for the call */
	int64_t retry_after_ms; /* from retry-after-ms or Retry-After, or 0 */
	struct transfer *transfer;
	int should_retry; /* from x-should-retry: 1, -1, or 0 when absent */
};

typedef void transport_done(void *arg, const struct transport_reply *reply);

/* No transfer may be under way. */
void transport_release(struct transport *transport);

/* done gets the last reply, once, never from within this call; the transfer is then gone. */
struct transfer *transport_start(struct transport *transport,
				 const struct transport_request *request, transport_done *done,
				 void *arg);
/* Ends a transfer, which may be NULL, without calling done. */
void transport_cancel(struct transfer *transfer);

/* The reply's header of that name, or NULL. Valid until the next call. */
const char *transport_header(const struct transport_reply *reply, const char *name);
/* Refuses a URL that is not https, unless it is plain HTTP to this machine or that is allowed. */
MUST_CHECK int transport_check_url(const char *url, bool allow_plain_http, struct error *err);
/* Appends name=value to the URL's query, encoded. */
void transport_add_query(struct buf *url, const char *name, const char *value);
