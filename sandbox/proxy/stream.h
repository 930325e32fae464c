/* A socket and what has been read from it. One thread uses each. */
#pragma once

#include "sandbox/proxy/http.h"
#include "sandbox/proxy/proxy_protocol.h"

#include <sys/types.h>

enum { STREAM_HEAD_MAX_BYTES = 64 << 10 };

struct stream {
	int fd;   /* non-blocking and borrowed */
	int stop; /* borrowed; every wait ends at once when this is readable */
	struct buf unread;
};

/* Returns how many bytes it used, 0 if it needs more, or -1. */
typedef ssize_t stream_parser(void *result, const char *bytes, size_t len, struct error *err);

/* Reads until the parser has a result. What follows stays in unread. */
MUST_CHECK int stream_parse(struct stream *stream, stream_parser *parser, void *result,
			    struct error *err);
MUST_CHECK int stream_write(struct stream *stream, const void *bytes, size_t len,
			    struct error *err);
/* Half-closes, and discards input for a moment: unread input makes close() reset the reply. */
void stream_finish(struct stream *stream);

/*
 * Copies bytes both ways, starting with what each stream has unread, until both directions have
 * ended. Passes on a half-close, and a reset as a reset. With a body it is one HTTP exchange: that
 * body and nothing after it, and the response, marked as the last.
 */
void stream_forward(struct stream *client, struct stream *server, struct http_body *body);
