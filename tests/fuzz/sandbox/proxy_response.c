/* However a server's bytes are split, the client gets the same content, and no real value. */
#include "sandbox/proxy/response.h"
#include "tests/fuzz/target.h"

#define REAL "real-value"

static const struct echo echoes[] = {
	{ { (char *[]){ REAL }, 1, 0 }, { (char *[]){ "XXXXXXXXXX" }, 1, 0 } },
	{ { (char *[]){ REAL, "real-%2/=" }, 2, 0 }, { (char *[]){ "X", "Y/Y" }, 2, 0 } },
};

static void hold(bool property)
{
	if (!property)
		abort();
}

static enum flow_state feed(flow_filter *filter, void *arg, const uint8_t *data, size_t size,
			    size_t step, struct buf *all)
{
	struct buf in = BUF_INIT, out = BUF_INIT;
	enum flow_state state = FLOW_MORE;

	for (size_t at = 0; at < size && state == FLOW_MORE; at += step) {
		size_t before;

		buf_add(&in, data + at, step);
		do {
			before = all->len;
			state = filter(arg, &in, at + step == size, &out, ERROR_IGNORED);
			buf_move(all, &out);
		} while (state == FLOW_MORE && all->len > before);
	}
	buf_release(&in);
	buf_release(&out);
	return state;
}

/* Returns whether the response was whole. */
static bool read_response(const struct echo *echo, const uint8_t *data, size_t size, size_t step,
			  struct buf *content)
{
	const struct http_request request = { .method = "GET", .version = "HTTP/1.1" };
	struct response response = { .request = &request, .echo = echo };
	struct http_response head = { 0 };
	struct http_body body;
	struct buf out = BUF_INIT;
	bool whole = feed(response_filter, &response, data, size, step, &out) > FLOW_MORE;

	hold(!memmem(buf_text(&out), out.len, REAL, strlen(REAL)));
	while (whole && head.status < 200) {
		http_response_release(&head);
		ssize_t used = http_parse_response(&head, out.data, out.len, ERROR_IGNORED);
		hold(used > 0);
		buf_drop(&out, (size_t)used);
	}
	if (whole && head.status != 204 && head.status != 304) {
		hold(http_response_body(&head, &body, ERROR_IGNORED) == 0);
		hold(http_body_take(&body, out.data, out.len, content) == (ssize_t)out.len);
		hold(body.state == BODY_DONE || (body.state == BODY_UNTIL_CLOSE && head.last));
	}
	http_response_release(&head);
	response_release(&response);
	buf_release(&out);
	return whole;
}

static bool read_frames(const struct echo *echo, const uint8_t *data, size_t size, size_t step,
			struct buf *out)
{
	struct websocket websocket = { .echo = echo };
	bool whole = feed(websocket_filter, &websocket, data, size, step, out) > FLOW_MORE;

	websocket_release(&websocket);
	return whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; size && i < 2 * COUNT_OF(echoes); i++) {
		__auto_type reader = i % 2 ? read_frames : read_response;
		struct buf fast = BUF_INIT, slow = BUF_INIT;
		bool whole = reader(&echoes[i / 2], data, size, size, &fast);

		hold(whole == reader(&echoes[i / 2], data, size, 1, &slow));
		hold(!whole || (fast.len == slow.len &&
				memcmp(buf_text(&fast), buf_text(&slow), fast.len) == 0));
		buf_release(&fast);
		buf_release(&slow);
	}
	return 0;
}
