#include "sandbox/proxy/proxy.h"

#define CLOSING "Connection: close\r\n\r\n"

enum { HTTP_PORT = 80 };

/* Without its line ending. */
struct http_line {
	const char *text;
	size_t len;
};

static const char *const hop_headers[] = { "Connection", "Keep-Alive", "Proxy-Connection",
					   "Proxy-Authorization", "Upgrade" };

/* The length up to and with the empty line, or 0. */
static size_t head_len(const char *bytes, size_t len)
{
	const char *end = bytes + len;

	for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at)));) {
		at++;
		at += at < end && *at == '\r';
		if (at < end && *at == '\n')
			return (size_t)(at + 1 - bytes);
	}
	return 0;
}

/* Only within a whole head. */
static struct http_line next_line(const char **at)
{
	const char *end = rawmemchr(*at, '\n');
	struct http_line line = { *at, (size_t)(end - *at) };

	line.len -= line.len && end[-1] == '\r';
	*at = end + 1;
	return line;
}

static bool is_header(struct http_line line, const char *name)
{
	size_t len = strlen(name);

	return line.len > len && line.text[len] == ':' && strncasecmp(line.text, name, len) == 0;
}

static bool is_hop_header(struct http_line line)
{
	for (size_t i = 0; i < COUNT_OF(hop_headers); i++)
		if (is_header(line, hop_headers[i]))
			return true;
	return false;
}

static void add_line(struct buf *out, struct http_line line)
{
	buf_add(out, line.text, line.len);
	buf_add_text(out, "\r\n");
}

static size_t token_len(struct http_line line)
{
	size_t len = 0;

	while (len < line.len && isgraph((unsigned char)line.text[len]) &&
	       !strchr("\"(),/:;<=>?@[\\]{}", line.text[len]))
		len++;
	return len;
}

static bool has_control(struct http_line line)
{
	for (size_t i = 0; i < line.len; i++)
		if (iscntrl((unsigned char)line.text[i]) && line.text[i] != '\t')
			return true;
	return false;
}

static int parse_url(struct http_request *request, const char *text, size_t len, struct error *err)
{
	struct url url;

	if (url_parse(&url, text, len, err) < 0)
		return -1;
	if (!url_has_scheme(&url, "http"))
		return error_set(err, "this is a proxy: ask for an http:// URL, or use CONNECT");
	if (url.user.text || (url.rest.text && !strchr("/?", url.rest.text[0])))
		return error_set(err, "the URL has a login, or no / after its host");
	if (!url.rest.text || url.rest.text[0] == '?')
		buf_add_char(&request->path, '/');
	if (url.rest.text)
		buf_add(&request->path, url.rest.text, url.rest.len);
	return host_port_from_url(&request->destination, &url, HTTP_PORT, err);
}

static int parse_first_line(struct http_request *request, struct http_line line, struct error *err)
{
	const size_t version = strlen(" HTTP/1.1");
	size_t method = token_len(line), len;
	const char *url = line.text + method + 1;

	if (!method || method >= sizeof(request->method) || line.len < method + 2 + version ||
	    url[-1] != ' ')
		return error_set(err, "the request's first line is malformed");
	len = line.len - method - 1 - version;
	if (has_control(line) || memchr(url, ' ', len) || memchr(url, '\t', len) ||
	    memcmp(url + len, " HTTP/1.", version - 1) != 0 ||
	    !strchr("01", url[len + version - 1]))
		return error_set(err, "the request's first line is malformed");
	memcpy(request->method, line.text, method);
	memcpy(request->version, url + len + 1, version - 1);
	/* The next proxy would echo its own credentials back into the sandbox. */
	if (strcasecmp(request->method, "TRACE") == 0)
		return error_set(err, "TRACE is not passed on");
	request->tunnel = strcasecmp(request->method, "CONNECT") == 0;
	return request->tunnel ? host_port_parse(&request->destination, url, len, 0, err)
			       : parse_url(request, url, len, err);
}

static int parse_framing(struct http_request *request, struct http_line line, struct error *err)
{
	size_t start = token_len(line) + 1;
	char value[32] = "";
	int64_t length;

	start += strspn(line.text + start, " \t");
	while (line.len > start && isblank((unsigned char)line.text[line.len - 1]))
		line.len--;
	if (line.len - start < sizeof(value))
		memcpy(value, line.text + start, line.len - start);
	if (is_header(line, "Transfer-Encoding")) {
		request->body.state = BODY_SIZE_START;
		if (strcasecmp(value, "chunked") != 0 || !text_is(request->version, "HTTP/1.1"))
			return error_set(err, "Transfer-Encoding must be chunked, in HTTP/1.1");
		return 0;
	}
	if (!isdigit((unsigned char)value[0]) || text_to_int(value, 0, INT64_MAX, &length, err) < 0)
		return error_set(err, "Content-Length is not a number");
	request->body = (struct http_body){ length ? BODY_BYTES : BODY_DONE, (uint64_t)length };
	return 0;
}

ssize_t http_parse_request(void *result, const char *bytes, size_t len, struct error *err)
{
	struct http_request *request = result;
	size_t head = head_len(bytes, len);
	int framings = 0;

	if (!head)
		return 0;
	if (parse_first_line(request, next_line(&bytes), err) < 0)
		return -1;
	for (struct http_line line = next_line(&bytes); line.len; line = next_line(&bytes)) {
		size_t name = token_len(line);

		if (!name || line.text[name] != ':' || has_control(line))
			return error_set(err, "a header is malformed");
		if (is_header(line, "Content-Length") || is_header(line, "Transfer-Encoding")) {
			if (framings++)
				return error_set(err, "the body's length is given twice");
			if (parse_framing(request, line, err) < 0)
				return -1;
		}
		if (!is_hop_header(line) && !is_header(line, "Host"))
			add_line(&request->headers, line);
	}
	return (ssize_t)head;
}

void http_request_release(struct http_request *request)
{
	buf_release(&request->path);
	buf_release(&request->headers);
}

void http_add_request(struct buf *out, const struct http_request *request,
		      const char *proxy_headers)
{
	char host[HOST_PORT_TEXT_SIZE];

	host_port_format(&request->destination, HTTP_PORT, host);
	buf_printf(out, "%s %s%s%s %s\r\nHost: %s\r\n%s%s" CLOSING, request->method,
		   proxy_headers ? "http://" : "", proxy_headers ? host : "",
		   buf_text(&request->path), request->version, host, buf_text(&request->headers),
		   proxy_headers ? proxy_headers : "");
}

ssize_t http_parse_status(void *status, const char *bytes, size_t len, struct error *err)
{
	const size_t at = strlen("HTTP/1.1 ");
	size_t head = head_len(bytes, len);

	if (memcmp(bytes, "HTTP/1.", len < at - 2 ? len : at - 2) != 0 ||
	    (head && (head < at + 4 || strspn(bytes + at, "0123456789") != 3)))
		return error_set(err, "the answer is not HTTP");
	if (head)
		*(int *)status = (int)strtol(bytes + at, NULL, 10);
	return (ssize_t)head;
}

static void mark_closing(struct buf *response, size_t offset)
{
	const char *at = response->data + offset;
	struct buf out = BUF_INIT;

	buf_add(&out, response->data, offset);
	for (struct http_line line = next_line(&at); line.len; line = next_line(&at))
		if (!is_hop_header(line))
			add_line(&out, line);
	buf_add_text(&out, CLOSING);
	buf_add(&out, at, (size_t)(response->data + response->len - at));
	buf_release(response);
	*response = out;
}

ssize_t http_close_response(struct buf *response, size_t offset, bool *in_head)
{
	struct error not_http;
	size_t at = offset;
	int status = 100;

	while (at < response->len) {
		ssize_t head = http_parse_status(&status, response->data + at, response->len - at,
						 &not_http);

		if (head < 0 || (head == 0 && response->len - at > STREAM_HEAD_MAX_BYTES))
			return -1;
		if (head == 0)
			break;
		if (status >= 200) {
			mark_closing(response, at);
			*in_head = false;
			return (ssize_t)(response->len - offset);
		}
		at += (size_t)head;
	}
	return (ssize_t)(at - offset);
}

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

	if (state == BODY_SIZE_START || (state == BODY_SIZE && c != ';' && c != '\r'))
		return take_digit(body, c);
	if (c == chunk_framing[state].end) {
		body->state = state == BODY_SIZE_LF && !body->left ? BODY_TRAILER_START
								   : chunk_framing[state].next;
		return true;
	}
	body->state = chunk_framing[state].text;
	return body->state != BODY_DONE && (c == '\t' || !iscntrl((unsigned char)c));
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
