/*
 * Incoming HTTP: libmicrohttpd on our loop, with the limits on size and on slow clients. A request
 * that waits holds no thread. Loop thread only.
 */
#pragma once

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

struct lingering_close {
	struct loop *loop;
	LIST_HEAD(, closing_socket) list;
	size_t count;
};

/* Embedded by the caller, who sets the members down to arg and zeroes the rest. */
struct listener {
	struct loop *loop;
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

	size_t busy; /* the exchanges that are under way */
	struct MHD_Daemon *daemon;
	struct loop_watch watch;
	struct loop_timer timer;
	struct lingering_close lingering;
	struct certificate *certificate; /* NULL without TLS */
	char stamp[HASH_HEX_SIZE];       /* of its files when they were last tried */
	size_t body_bytes;               /* of all requests under way */
	struct map sender_bytes;         /* the same for each token: size_t */
	bool local, closed;
};

/* Release it after a failure too. */
MUST_CHECK int listener_start(struct listener *listener, struct error *err);
/* No exchange may be waiting for its reply. */
void listener_release(struct listener *listener);
/* Reads the PEM files if they have changed, and then returns 1. A failure keeps the old ones. */
MUST_CHECK int listener_renew(struct listener *listener, struct error *err);
/* Takes no more connections, and ends each open one after its next reply. */
void listener_close(struct listener *listener);

/* The rest is for the listener's own files. From two PEM files. Fails unless the key is the
 * certificate's. */
MUST_CHECK struct certificate *certificate_new(const char *chain_path, const char *key_path,
					       struct error *err);
/* Gives it to a GnuTLS session before the handshake, and returns another reference. */
MUST_CHECK struct certificate *certificate_present(struct certificate *certificate, void *session);
/* Drops one reference. */
void certificate_free(struct certificate *certificate);

/* Holds a duplicate of fd until the client closes, for a few seconds at most. */
void lingering_close_add(struct lingering_close *lingering, int fd);
void lingering_close_release(struct lingering_close *lingering);
