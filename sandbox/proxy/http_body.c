#include "sandbox/proxy/http_body.h"

#include <ctype.h>

static bool expect(struct http_body *body, char c, char wanted, enum http_body_state next)
{
	body->state = next;
	return c == wanted;
}

static bool take_digit(struct http_body *body, char c)
{
	if (!isxdigit((unsigned char)c) || body->left >> 56)
		return false;
	body->left = body->left << 4 | (uint64_t)(c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10);
	body->state = BODY_SIZE;
	return true;
}

static bool take_text(struct http_body *body, char c, enum http_body_state within,
		      enum http_body_state after)
{
	body->state = c == '\r' ? after : within;
	return c == '\r' || c == '\t' || !iscntrl((unsigned char)c);
}

static bool take_framing(struct http_body *body, char c)
{
	switch (body->state) {
	case BODY_SIZE_START:
		return take_digit(body, c);
	case BODY_SIZE:
		return c == ';' || c == '\r' ? take_text(body, c, BODY_EXTENSION, BODY_SIZE_LF)
					     : take_digit(body, c);
	case BODY_EXTENSION:
		return take_text(body, c, BODY_EXTENSION, BODY_SIZE_LF);
	case BODY_SIZE_LF:
		return expect(body, c, '\n', body->left ? BODY_CHUNK : BODY_TRAILER_START);
	case BODY_CHUNK_CR:
		return expect(body, c, '\r', BODY_CHUNK_LF);
	case BODY_CHUNK_LF:
		return expect(body, c, '\n', BODY_SIZE_START);
	case BODY_TRAILER_START:
		return take_text(body, c, BODY_TRAILER, BODY_LAST_LF);
	case BODY_TRAILER:
		return take_text(body, c, BODY_TRAILER, BODY_TRAILER_LF);
	case BODY_TRAILER_LF:
		return expect(body, c, '\n', BODY_TRAILER_START);
	case BODY_LAST_LF:
		return expect(body, c, '\n', BODY_DONE);
	case BODY_DONE:
	case BODY_BYTES:
	case BODY_CHUNK:
		break;
	}
	return false;
}

ssize_t http_body_take(struct http_body *body, const char *bytes, size_t len)
{
	size_t at = 0;

	while (at < len && body->state != BODY_DONE) {
		if (body->state == BODY_BYTES || body->state == BODY_CHUNK) {
			size_t some = body->left < len - at ? (size_t)body->left : len - at;

			at += some;
			body->left -= some;
			if (!body->left)
				body->state = body->state == BODY_BYTES ? BODY_DONE : BODY_CHUNK_CR;
		} else if (!take_framing(body, bytes[at++])) {
			return -1;
		}
	}
	return (ssize_t)at;
}
