/* The parts of approvd-proxy: two parsers, and the streams that they read. */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

/*
 * HTTP/1 as a proxy needs it. Reading is strict, so that no later server can find in these bytes a
 * second request that was not judged. No I/O.
 */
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

/* The messages of SOCKS5 (RFC 1928 and 1929), for either side. No I/O. */
enum { SOCKS_VERSION = 5, SOCKS_CONNECT = 1, SOCKS_LOGIN_VERSION = 1 };
enum socks_method { SOCKS_NO_LOGIN = 0, SOCKS_LOGIN = 2, SOCKS_NO_METHOD = 255 };
enum socks_reply {
	SOCKS_GRANTED = 0,
	SOCKS_FAILED = 1,
	SOCKS_NOT_ALLOWED = 2,
	SOCKS_UNREACHABLE = 4,
	SOCKS_UNSUPPORTED = 7
};

/* A request, whose code is its command, or a reply. */
struct socks_message {
	uint8_t code;
	struct host_port destination;
};

/* Stream parsers. The greeting gives the uint8_t method to answer with; a pair, its second byte. */
MUST_CHECK ssize_t socks_parse_greeting(void *method, const char *bytes, size_t len,
					struct error *err);
MUST_CHECK ssize_t socks_parse_pair(void *second, const char *bytes, size_t len, struct error *err);
MUST_CHECK ssize_t socks_parse_message(void *message, const char *bytes, size_t len,
				       struct error *err);
void socks_add_message(struct buf *out, const struct socks_message *message);

enum { STREAM_HEAD_MAX_BYTES = 64 << 10 };

/* A socket and what has been read from it. One thread uses each. */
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
