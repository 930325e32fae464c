/*
 * Incoming HTTP: libmicrohttpd on our loop, with the limits on size and on slow clients. A request
 * that waits holds no thread. Loop thread only.
 */
#pragma once

#include "policy/base/error.h"
#include "reviewer/http/http_exchange.h"
#include "reviewer/loop.h"

#include <sys/queue.h>

enum {
	LISTENER_HEAD_MAX_BYTES = 8192, /* a connection's whole buffer */
	LISTENER_SLOW_MS = 10000, /* for the first head, and a body beyond what its size earns */
	LISTENER_SLOW_BYTES_PER_MS = 32,
	LISTENER_KEEP_ALIVE_MS = 75000,
	LISTENER_BODIES_MAX_BYTES = 256 << 20, /* of all requests under way */
	LISTENER_SENDER_MAX_BYTES = 64 << 20,  /* of those, for one token */
};

struct listener;

struct listener_options {
	int fd; /* listening; the listener takes it. A Unix socket admits only its user. */
	const char *tls_cert; /* the paths of two PEM files, or NULL */
	const char *tls_key;
	unsigned max_connections;
	/* The head has come. Now or later, call http_exchange_admit() or reply. */
	void (*admit)(void *arg, struct http_exchange *exchange);
	/* The body has come. Now or later, reply. */
	void (*handle)(void *arg, struct http_exchange *exchange);
	/* The exchange is over, in whatever way. Its status is 0 if there was no reply. */
	void (*finish)(void *arg, struct http_exchange *exchange);
	void *arg;
};

MUST_CHECK struct listener *listener_new(struct loop *loop, const struct listener_options *options,
					 struct error *err);
/* No exchange may be waiting for its reply. */
void listener_free(struct listener *listener);
/* Reads the PEM files if they have changed, and then returns 1. A failure keeps the old ones. */
MUST_CHECK int listener_renew(struct listener *listener, struct error *err);
/* Takes no more connections, and ends each open one after its next reply. */
void listener_close(struct listener *listener);
/* The exchanges that are under way. */
size_t listener_busy(const struct listener *listener);

/* The rest is for the listener's own files. From two PEM files. Fails unless the key is the
 * certificate's. */
MUST_CHECK struct certificate *certificate_new(const char *chain_path, const char *key_path,
					       struct error *err);
/* Gives it to a GnuTLS session before the handshake, and returns another reference. */
MUST_CHECK struct certificate *certificate_present(struct certificate *certificate, void *session);
/* Drops one reference. */
void certificate_free(struct certificate *certificate);

struct lingering_close {
	struct loop *loop;
	LIST_HEAD(, closing_socket) list;
	size_t count;
};

/* Holds a duplicate of fd until the client closes, for a few seconds at most. */
void lingering_close_add(struct lingering_close *lingering, int fd);
void lingering_close_release(struct lingering_close *lingering);
