#include "sandbox/proxy/http.h"

/* The chunked framing: the byte that ends each state, and the state that it leads to. */
static const struct {
	char end;
	enum http_body_state next;
	enum http_body_state text; /* where other text leads; BODY_DONE if there must be none */
} chunk_framing[] = {
	[BODY_SIZE] = { '\r', BODY_SIZE_LF, BODY_EXTENSION },
	[BODY_EXTENSION] = { '\r', BODY_SIZE_LF, BODY_EXTENSION },
	[BODY_SIZE_LF] = { '\n', BODY_CHUNK, BODY_DONE },
	[BODY_CHUNK_CR] = { '\r', BODY_CHUNK_LF, BODY_DONE },
	[BODY_CHUNK_LF] = { '\n', BODY_SIZE_START, BODY_DONE },
	[BODY_TRAILER_START] = { '\r', BODY_LAST_LF, BODY_TRAILER },
	[BODY_TRAILER] = { '\r', BODY_TRAILER_LF, BODY_TRAILER },
	[BODY_TRAILER_LF] = { '\n', BODY_TRAILER_START, BODY_DONE },
	[BODY_LAST_LF] = { '\n', BODY_DONE, BODY_DONE },
};

static bool take_digit(struct http_body *body, char c)
{
	if (!isxdigit((unsigned char)c) || body->left >> 56)
		return false;
	body->left = body->left << 4 | (uint64_t)(c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10);
	body->state = BODY_SIZE;
	return true;
}

static bool take_framing(struct http_body *body, char c)
{
	enum http_body_state state = body->state;

	if (state == BODY_SIZE_START || (state == BODY_SIZE && !strchr("; \t\r", c)))
		return take_digit(body, c);
	if (c == chunk_framing[state].end) {
		body->state = state == BODY_SIZE_LF && !body->left ? BODY_TRAILER_START
								   : chunk_framing[state].next;
		return true;
	}
	body->state = chunk_framing[state].text;
	return body->state != BODY_DONE && (c == '\t' || !iscntrl((unsigned char)c));
}

ssize_t http_body_take(struct http_body *body, const char *bytes, size_t len, struct buf *content)
{
	size_t at = 0;

	if (body->state == BODY_UNTIL_CLOSE) {
		buf_add(content, bytes, len);
		return (ssize_t)len;
	}
	while (at < len && body->state != BODY_DONE) {
		if (body->state == BODY_BYTES || body->state == BODY_CHUNK) {
			size_t some = body->left < len - at ? (size_t)body->left : len - at;

			buf_add(content, bytes + at, some);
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

int http_body_move(struct http_body *body, struct buf *in, struct buf *content, struct error *err)
{
	if (body->state == BODY_BYTES && in->len < body->left) {
		body->left -= in->len;
		buf_move(content, in);
		return 0;
	}
	ssize_t used = http_body_take(body, buf_text(in), in->len, content);
	if (used < 0)
		return error_set(err, "a chunk of the body is malformed");
	buf_drop(in, (size_t)used);
	return 0;
}

void http_body_add(struct buf *out, struct buf *content, bool chunked, bool is_last)
{
	bool frames = chunked && content->len;

	if (frames)
		buf_printf(out, "%zx\r\n", content->len);
	buf_move(out, content);
	if (frames)
		buf_add_text(out, "\r\n");
	if (chunked && is_last)
		buf_add_text(out, "0\r\n\r\n");
}
