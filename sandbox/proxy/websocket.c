/* A server's frames (RFC 6455) are written anew, since hiding an echo can change their length. */
#include "sandbox/proxy/response.h"

enum {
	FINAL = 0x80,
	EXTENSIONS = 0x70,
	CONTROL = 0x08,
	MASKED = 0x80,
	SHORT_MAX = 125,
	TWO_BYTES = 126,
	EIGHT_BYTES = 127,
};

/* A stream parser. */
static ssize_t parse_head(struct websocket *websocket, const uint8_t *bytes, size_t len,
			  struct error *err)
{
	if (len < 2)
		return 0;
	if ((bytes[0] & EXTENSIONS) || (bytes[1] & MASKED) ||
	    ((bytes[0] & CONTROL) && (bytes[1] > SHORT_MAX || !(bytes[0] & FINAL))))
		return error_set(err, "a WebSocket frame is malformed");
	size_t extra = bytes[1] == TWO_BYTES ? 2 : bytes[1] == EIGHT_BYTES ? 8 : 0;
	if (len < 2 + extra)
		return 0;
	websocket->first = bytes[0];
	websocket->left = extra ? 0 : bytes[1];
	for (size_t i = 0; i < extra; i++)
		websocket->left = websocket->left << 8 | bytes[2 + i];
	return (ssize_t)(2 + extra);
}

static void add_frame(struct buf *out, uint8_t first, struct buf *payload)
{
	size_t len = payload->len, extra = len <= SHORT_MAX ? 0 : len <= UINT16_MAX ? 2 : 8;
	uint8_t second = !extra ? (uint8_t)len : extra == 2 ? TWO_BYTES : EIGHT_BYTES;

	buf_add(out, (uint8_t[]){ first, second }, 2);
	while (extra--)
		buf_add_char(out, (char)((uint64_t)len >> 8 * extra));
	buf_move(out, payload);
}

static void pass_on(struct websocket *websocket, const char *bytes, size_t len, struct buf *out)
{
	/* A control frame may come between the fragments of a message. */
	struct buf control = BUF_INIT, *hidden = &websocket->hidden;
	struct buf *content = websocket->first & CONTROL ? &control : &websocket->content;

	websocket->left -= len;
	uint8_t first = websocket->left ? websocket->first & (uint8_t)~FINAL : websocket->first;
	buf_add(content, bytes, len);
	echo_hide(websocket->echo, content, first & FINAL ? ECHO_AT_END : 0, hidden);
	if ((first & CONTROL) && hidden->len > SHORT_MAX)
		buf_set_len(hidden, text_cut(hidden->data, hidden->len, SHORT_MAX));
	add_frame(out, first, hidden);
	websocket->first &= FINAL;
	buf_release(&control);
}

enum flow_state websocket_filter(void *arg, struct buf *in, bool at_end, struct buf *out,
				 struct error *err)
{
	struct websocket *websocket = arg;
	const char *bytes = buf_text(in);
	size_t at = 0;

	for (;;) {
		if (!websocket->left) {
			ssize_t head = parse_head(websocket, (const uint8_t *)bytes + at,
						  in->len - at, err);

			if (head < 0)
				return FLOW_FAILED;
			if (head == 0)
				break;
			at += (size_t)head;
		}
		size_t len = websocket->left < WEBSOCKET_FRAME_BYTES ? (size_t)websocket->left
								     : WEBSOCKET_FRAME_BYTES;
		if (in->len - at < len)
			break;
		pass_on(websocket, bytes + at, len, out);
		at += len;
	}
	buf_drop(in, at);
	return at_end ? FLOW_LAST : FLOW_MORE;
}

void websocket_release(struct websocket *websocket)
{
	buf_release(&websocket->content);
	buf_release(&websocket->hidden);
}
