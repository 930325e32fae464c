/*
 * HTTP/1 as a proxy needs it. Reading a request is strict, and each body is framed anew, so that no
 * later server can find in these bytes a second request that was not judged. No I/O.
 */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

enum { HTTP_PORT = 80, HTTPS_PORT = 443, HTTP_HEAD_MAX_BYTES = 64 << 10 };

enum http_body_state {
	BODY_DONE,
	BODY_BYTES,
	BODY_UNTIL_CLOSE,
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

/* How much of a body is still to come. */
struct http_body {
	enum http_body_state state;
	uint64_t left;
};

/*
 * How many of these bytes belong to the body; -1 if it is malformed. Appends them to content,
 * without the chunks' framing and the trailers.
 */
MUST_CHECK ssize_t http_body_take(struct http_body *body, const char *bytes, size_t len,
				  struct buf *content);
/* The same, and removes those bytes from in. */
MUST_CHECK int http_body_move(struct http_body *body, struct buf *in, struct buf *content,
			      struct error *err);
/* Moves content to out, as a chunk if the body is chunked. */
void http_body_add(struct buf *out, struct buf *content, bool chunked, bool is_last);

/* Headers are lines without their endings. The value, if the line has this name, or NULL. */
const char *http_header_value(const char *line, const char *name);
/* The value of the header of that name; NULL if there is none, and "," if there are several. */
const char *http_headers_get(const struct strlist *headers, const char *name);
void http_headers_remove(struct strlist *headers, const char *name);
/* Whether its name, in lower case and with "-" for "_", matches one of the patterns. */
bool http_header_matches(const char *line, const char *patterns);
/* Whether the line is Content-Length or Transfer-Encoding. */
bool http_header_is_framing(const char *line);
/* Appends text as the Basic scheme spells a login. */
void http_add_base64(struct buf *out, const char *text);

/* Zeroed is empty. Only destination is set for CONNECT. */
struct http_request {
	/* Set before parsing a request to a server, not to a proxy: HTTP_PORT or HTTPS_PORT. */
	int scheme_port;
	struct host_port destination; /* its port is 0 if the target is only a path */
	bool tunnel;
	char method[32];
	char version[sizeof("HTTP/1.1")];
	struct buf path;
	char *host;             /* the Host header, or NULL */
	struct strlist headers; /* without Host and those meant for a proxy */
	bool last;              /* of its connection */
	bool websocket;
	bool chunked;
	struct http_body body;
};

/* Zeroed is empty. */
struct http_response {
	int status;
	char *reason;
	struct strlist headers; /* without those meant for a proxy */
	bool last;              /* of its connection */
	bool websocket;
};

/* Stream parsers of heads. */
MUST_CHECK ssize_t http_parse_request(void *request, const char *bytes, size_t len,
				      struct error *err);
MUST_CHECK ssize_t http_parse_response(void *response, const char *bytes, size_t len,
				       struct error *err);
/* Both leave it zeroed. */
void http_request_release(struct http_request *request);
void http_response_release(struct http_response *response);
/* How the body ends, for a response that has one. */
MUST_CHECK int http_response_body(const struct http_response *response, struct http_body *body,
				  struct error *err);
/* Appends the head to send on: to the server, or with proxy_headers, even "", to another proxy. */
void http_add_request(struct buf *out, const struct http_request *request,
		      const char *proxy_headers);
void http_add_response(struct buf *out, const struct http_response *response);
