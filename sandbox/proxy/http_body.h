/* Finds the end of an HTTP request's body, by its length or its chunks. No I/O. */
#pragma once

#include "policy/base/compiler.h"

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
