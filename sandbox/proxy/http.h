/*
 * HTTP/1 as a proxy needs it. Reading is strict, so that no later server can find in these bytes a
 * second request that was not judged. No I/O.
 */
#pragma once

#include "policy/base/buf.h"
#include "policy/base/compiler.h"
#include "policy/domain.h"

#include <sys/types.h>

enum http_body_state {
	BODY_DONE,
	BODY_BYTES,
	BODY_SIZE_START,
	BODY_SIZE,
	BODY_EXTENSION,
	BODY_SIZE_LF,
	BODY_CHUNK,
	BODY_CHUNK_CR,
	BODY_CHUNK_LF,
	BODY_TRAILER_START,
	BODY_TRAILER,
	BODY_TRAILER_LF,
	BODY_LAST_LF,
};

/* How much of a request's body is still to come. */
struct http_body {
	enum http_body_state state;
	uint64_t left;
};

/* How many of these bytes belong to the body; -1 if it is malformed. */
MUST_CHECK ssize_t http_body_take(struct http_body *body, const char *bytes, size_t len);

/* Zeroed is empty. Only destination is set for CONNECT. */
struct http_request {
	struct host_port destination;
	bool tunnel;
	char method[32];
	char version[sizeof("HTTP/1.1")];
	struct buf path;
	struct buf headers; /* whole lines, without Host and those meant for a proxy */
	struct http_body body;
};

/* Both are stream parsers: of a request's head, and of a response's, which gives an int status. */
MUST_CHECK ssize_t http_parse_request(void *request, const char *bytes, size_t len,
				      struct error *err);
MUST_CHECK ssize_t http_parse_status(void *status, const char *bytes, size_t len,
				     struct error *err);
void http_request_release(struct http_request *request);
/* Appends the head to send on: to the server, or with proxy_headers, even "", to another proxy. */
void http_add_request(struct buf *out, const struct http_request *request,
		      const char *proxy_headers);

/*
 * Looks at what a server sent from offset on. Once the final head is whole, makes it say
 * "Connection: close" and clears *in_head. Returns how many bytes can be passed on, or -1.
 */
MUST_CHECK ssize_t http_close_response(struct buf *response, size_t offset, bool *in_head);
