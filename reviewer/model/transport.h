/*
 * Outgoing HTTP, and the one user of libcurl: warm connections, no redirects, http and https only,
 * and no proxy for loopback. Runs on the loop's thread.
 */
#pragma once

#include "reviewer/loop.h"

enum { TRANSPORT_REPLY_MAX_BYTES = 16 << 20 };

/* Embedded by the caller, who sets the first two members and zeroes the rest. */
struct transport {
	struct loop *loop;
	long max_connections; /* per host */
	void *multi;          /* libcurl's; made at first need, since setting up TLS takes time */
	struct loop_timer timer;
};

/* Everything is copied, except the body, which must last until the transfer ends. */
struct transport_request {
	const char *url;
	const struct strlist *headers; /* "Name: value"; one with a line break fails the transfer */
	const struct buf *body;        /* JSON to POST; NULL makes it a GET */
	const char *proxy;             /* NULL: the environment's */
	const char *ca_file;           /* NULL: the system's */
	int64_t timeout_ms;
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

/* No transfer may be under way. */
void transport_release(struct transport *transport);

/* done is called once, never from within this call; the transfer is then gone. */
struct transfer *transport_start(struct transport *transport,
				 const struct transport_request *request,
				 void (*done)(void *arg, const struct transport_reply *reply),
				 void *arg);
/* Ends a transfer, which may be NULL, without calling done. */
void transport_cancel(struct transfer *transfer);

/* The reply's header of that name, or NULL. Valid until the next call. */
const char *transport_header(const struct transport_reply *reply, const char *name);
/* Whether the URL's host is this machine. */
bool transport_is_loopback(const char *url);
/* Appends name=value to the URL's query, encoded. */
void transport_add_query(struct buf *url, const char *name, const char *value);
