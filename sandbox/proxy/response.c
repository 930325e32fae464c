#include "sandbox/proxy/response.h"

enum { INFLATE_BYTES = 256 << 10, GZIP_OR_ZLIB = MAX_WBITS + 32 };

static bool has_body(const struct response *response)
{
	int status = response->head.status;

	return status >= 200 && status != 204 && status != 304 &&
	       !text_is(response->request->method, "HEAD");
}

/* The request asked for no compression, which would hide an echo. Some servers do it anyway. */
static int start_inflating(struct response *response, struct error *err)
{
	const char *coding = http_headers_get(&response->head.headers, "Content-Encoding");

	if (!coding || !*coding || strcasecmp(coding, "identity") == 0)
		return 0;
	if (strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "x-gzip") != 0 &&
	    strcasecmp(coding, "deflate") != 0)
		return error_set(err, "the answer has a Content-Encoding that was not asked for, "
				      "so it cannot be searched for the credential");
	response->inflater = mem_alloc(sizeof(z_stream));
	if (inflateInit2(response->inflater, GZIP_OR_ZLIB) != Z_OK)
		abort();
	http_headers_remove(&response->head.headers, "Content-Encoding");
	return 0;
}

static int choose_framing(struct response *response, struct error *err)
{
	struct http_response *head = &response->head;
	const struct http_body *body = &response->body;

	if (http_response_body(head, &response->body, err) < 0 ||
	    (response->echo->reals.count && body->state != BODY_DONE &&
	     start_inflating(response, err) < 0))
		return -1;
	response->same_length =
		body->state == BODY_DONE || (body->state == BODY_BYTES && !response->inflater &&
					     echo_keeps_length(response->echo));
	response->chunked = !response->same_length && body->state != BODY_UNTIL_CLOSE &&
			    text_is(response->request->version, "HTTP/1.1");
	head->last |= !response->same_length && !response->chunked;
	http_headers_remove(&head->headers, "Content-Length");
	http_headers_remove(&head->headers, "Transfer-Encoding");
	if (response->same_length)
		strlist_take(&head->headers, mem_printf("Content-Length: %" PRIu64, body->left));
	if (response->chunked)
		strlist_add(&head->headers, "Transfer-Encoding: chunked");
	return 0;
}

static int add_head(struct response *response, struct buf *out, struct error *err)
{
	struct http_response *head = &response->head;

	if (head->status == 101 && (!head->websocket || !response->request->websocket ||
				    (response->echo->reals.count &&
				     http_headers_get(&head->headers, "Sec-WebSocket-Extensions"))))
		return error_set(err, "the server changed to a protocol that was not asked for");
	if (has_body(response) && choose_framing(response, err) < 0)
		return -1;
	head->last = head->status >= 200 && (head->last || response->request->last);
	echo_hide_text(response->echo, &head->reason);
	for (size_t i = 0; i < head->headers.count; i++)
		if (!has_body(response) || !http_header_is_framing(head->headers.items[i]))
			echo_hide_text(response->echo, &head->headers.items[i]);
	http_add_response(out, head);
	return 0;
}

/* Returns 1 once the final head has been added, 0 until then, or -1. */
static int take_heads(struct response *response, struct buf *in, struct buf *out, struct error *err)
{
	while (in->len) {
		response->heard = true;
		http_response_release(&response->head);
		ssize_t used = http_parse_response(&response->head, in->data, in->len, err);
		if (used <= 0)
			return (int)used;
		buf_drop(in, (size_t)used);
		if (add_head(response, out, err) < 0)
			return -1;
		if (response->head.status >= 200 || response->head.websocket)
			return 1;
	}
	return 0;
}

/* One bounded step, since a few bytes can stand for very many. Returns 1 if more may follow. */
static int inflate_some(struct response *response, struct error *err)
{
	z_stream *inflater = response->inflater;
	struct buf *content = &response->content;
	int rc = Z_OK;

	inflater->next_in = (Bytef *)response->packed.data;
	inflater->avail_in = (uInt)response->packed.len;
	inflater->next_out = (Bytef *)buf_reserve(content, INFLATE_BYTES);
	inflater->avail_out = INFLATE_BYTES;
	while (rc == Z_OK && inflater->avail_out) {
		rc = inflate(inflater, Z_SYNC_FLUSH);
		if (rc == Z_STREAM_END)
			rc = inflateReset(inflater);
	}
	buf_set_len(content, content->len + INFLATE_BYTES - inflater->avail_out);
	buf_drop(&response->packed, response->packed.len - inflater->avail_in);
	if (rc != Z_OK && rc != Z_BUF_ERROR)
		return error_set(err, "the answer's compression is malformed");
	return !inflater->avail_out;
}

static enum flow_state take_body(struct response *response, struct buf *in, bool at_end,
				 struct buf *out, struct error *err)
{
	z_stream *inflater = response->inflater;
	struct http_body *body = &response->body;

	if (http_body_move(body, in, inflater ? &response->packed : &response->content, err) < 0)
		return FLOW_FAILED;
	int more = inflater ? inflate_some(response, err) : 0;
	if (more < 0)
		return FLOW_FAILED;
	bool whole =
		!more && (body->state == BODY_DONE || (at_end && body->state == BODY_UNTIL_CLOSE));
	if (whole && inflater && inflater->total_in)
		return error_set(err, "the answer's compression is cut short");
	echo_hide(response->echo, &response->content,
		  (whole ? ECHO_AT_END : 0) | (response->same_length ? ECHO_SAME_LENGTH : 0),
		  &response->hidden);
	http_body_add(out, &response->hidden, response->chunked, whole);
	if (!whole)
		return FLOW_MORE;
	return response->head.last ? FLOW_LAST : FLOW_WHOLE;
}

enum flow_state response_filter(void *arg, struct buf *in, bool at_end, struct buf *out,
				struct error *err)
{
	struct response *response = arg;
	int rc = response->started ? 1 : take_heads(response, in, out, err);

	if (rc <= 0)
		return rc < 0 ? FLOW_FAILED : FLOW_MORE;
	enum flow_state state = take_body(response, in, at_end, out, err);
	response->started |= state != FLOW_FAILED;
	return state;
}

void response_release(struct response *response)
{
	if (response->inflater)
		inflateEnd(response->inflater);
	free(response->inflater);
	http_response_release(&response->head);
	buf_release(&response->packed);
	buf_release(&response->content);
	buf_release(&response->hidden);
}
