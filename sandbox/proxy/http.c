#include "sandbox/proxy/http.h"

#include <nettle/base64.h>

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

const char *http_header_value(const char *line, const char *name)
{
	size_t len = strlen(name);

	if (strncasecmp(line, name, len) != 0 || line[len] != ':')
		return NULL;
	return line + len + 1 + strspn(line + len + 1, " \t");
}

const char *http_headers_get(const struct strlist *headers, const char *name)
{
	const char *found = NULL;

	for (size_t i = 0; i < headers->count; i++) {
		const char *value = http_header_value(headers->items[i], name);

		if (value)
			found = found ? "," : value;
	}
	return found;
}

void http_headers_remove(struct strlist *headers, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < headers->count; i++) {
		char *line = headers->items[i];

		headers->items[i] = NULL;
		if (http_header_value(line, name))
			free(line);
		else
			headers->items[kept++] = line;
	}
	headers->count = kept;
}

bool http_header_matches(const char *line, const char *patterns)
{
	char *name = mem_strndup(line, strcspn(line, ":"));

	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	const bool matches = text_list_matches(patterns, name);
	free(name);
	return matches;
}

bool http_header_is_framing(const char *line)
{
	return http_header_value(line, "Content-Length") ||
	       http_header_value(line, "Transfer-Encoding");
}

void http_add_base64(struct buf *out, const char *text)
{
	size_t size = BASE64_ENCODE_RAW_LENGTH(strlen(text));

	base64_encode_raw(buf_reserve(out, size), strlen(text), (const uint8_t *)text);
	buf_set_len(out, out->len + size);
}

/* Removes the headers that are about this connection alone, and says what they asked for. */
static void take_hop_headers(struct strlist *headers, bool *last, bool *websocket)
{
	const char *upgrade = http_headers_get(headers, "Upgrade");

	*websocket = upgrade && strcasecmp(upgrade, "websocket") == 0;
	for (size_t i = 0; i < headers->count; i++) {
		const char *value = http_header_value(headers->items[i], "Connection");

		*last |= value && strcasestr(value, "close");
	}
	for (size_t i = 0; i < COUNT_OF(hop_headers); i++)
		http_headers_remove(headers, hop_headers[i]);
}

static void add_headers(struct buf *out, const struct strlist *headers, bool last, bool websocket)
{
	for (size_t i = 0; i < headers->count; i++)
		buf_printf(out, "%s\r\n", headers->items[i]);
	if (websocket)
		buf_add_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	else if (last)
		buf_add_text(out, "Connection: close\r\n");
	buf_add_text(out, "\r\n");
}

static char *copy_trimmed(struct http_line line)
{
	while (line.len && isblank((unsigned char)line.text[line.len - 1]))
		line.len--;
	return mem_strndup(line.text, line.len);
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

static int parse_target(struct http_request *request, const char *text, size_t len,
			struct error *err)
{
	bool secure = request->scheme_port == HTTPS_PORT;
	struct url url;

	if (request->scheme_port && (*text == '/' || (len == 1 && *text == '*'))) {
		buf_add(&request->path, text, len);
		return 0;
	}
	if (url_parse(&url, text, len, err) < 0)
		return -1;
	if (!url_has_scheme(&url, secure ? "https" : "http"))
		return request->scheme_port
			       ? error_set(err, "the target is no path or URL of this connection")
			       : error_set(
					 err,
					 "this is a proxy: ask for an http:// URL, or use CONNECT");
	if (url.user.text || (url.rest.text && !strchr("/?", url.rest.text[0])))
		return error_set(err, "the URL has a login, or no / after its host");
	if (!url.rest.text || url.rest.text[0] == '?')
		buf_add_char(&request->path, '/');
	if (url.rest.text)
		buf_add(&request->path, url.rest.text, url.rest.len);
	return host_port_from_url(&request->destination, &url, secure ? HTTPS_PORT : HTTP_PORT,
				  err);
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
	request->last = !text_is(request->version, "HTTP/1.1");
	/* It would echo the credentials that were added back into the sandbox. */
	if (strcasecmp(request->method, "TRACE") == 0 || strcasecmp(request->method, "TRACK") == 0)
		return error_set(err, "TRACE is not passed on");
	request->tunnel = strcasecmp(request->method, "CONNECT") == 0;
	if (request->tunnel && request->scheme_port)
		return error_set(err, "CONNECT is not passed on to a server");
	return request->tunnel ? host_port_parse(&request->destination, url, len, 0, err)
			       : parse_target(request, url, len, err);
}

static int parse_length(struct http_body *body, const char *value, struct error *err)
{
	int64_t length;

	if (!isdigit((unsigned char)value[0]) || text_to_int(value, 0, INT64_MAX, &length, err) < 0)
		return error_set(err, "Content-Length is not a number");
	*body = (struct http_body){ length ? BODY_BYTES : BODY_DONE, (uint64_t)length };
	return 0;
}

static int parse_framing(struct http_request *request, struct error *err)
{
	const char *length = http_headers_get(&request->headers, "Content-Length");
	const char *coding = http_headers_get(&request->headers, "Transfer-Encoding");

	for (size_t i = 0; i < request->headers.count; i++) {
		const char *line = request->headers.items[i];

		if (http_header_matches(line, "content-length transfer-encoding") &&
		    !http_header_is_framing(line))
			return error_set(err,
					 "only some servers would take a header for the length");
	}
	if ((length && coding) || text_is(length, ",") || text_is(coding, ","))
		return error_set(err, "the body's length is given twice");
	if (!coding)
		return length ? parse_length(&request->body, length, err) : 0;
	if (strcasecmp(coding, "chunked") != 0 || !text_is(request->version, "HTTP/1.1"))
		return error_set(err, "Transfer-Encoding must be chunked, in HTTP/1.1");
	request->chunked = true;
	request->body.state = BODY_SIZE_START;
	return 0;
}

/* As head_len(), or -1 past the limit. */
static ssize_t limited_head_len(const char *bytes, size_t len, struct error *err)
{
	size_t head = head_len(bytes, len < HTTP_HEAD_MAX_BYTES ? len : HTTP_HEAD_MAX_BYTES);

	if (!head && len >= HTTP_HEAD_MAX_BYTES)
		return error_set(err, "the headers are longer than %d bytes", HTTP_HEAD_MAX_BYTES);
	return (ssize_t)head;
}

ssize_t http_parse_request(void *result, const char *bytes, size_t len, struct error *err)
{
	struct http_request *request = result;
	ssize_t head = limited_head_len(bytes, len, err);

	if (head <= 0)
		return head;
	if (parse_first_line(request, next_line(&bytes), err) < 0)
		return -1;
	for (struct http_line line = next_line(&bytes); line.len; line = next_line(&bytes)) {
		size_t name = token_len(line);

		if (!name || line.text[name] != ':' || has_control(line))
			return error_set(err, "a header is malformed");
		strlist_take(&request->headers, copy_trimmed(line));
	}
	const char *host = http_headers_get(&request->headers, "Host");
	request->host = host ? mem_strdup(host) : NULL;
	http_headers_remove(&request->headers, "Host");
	take_hop_headers(&request->headers, &request->last, &request->websocket);
	return parse_framing(request, err) < 0 ? -1 : head;
}

void http_request_release(struct http_request *request)
{
	buf_release(&request->path);
	free(request->host);
	strlist_release(&request->headers);
	*request = (struct http_request){ 0 };
}

void http_add_request(struct buf *out, const struct http_request *request,
		      const char *proxy_headers)
{
	char host[HOST_PORT_TEXT_SIZE];

	host_port_format(&request->destination,
			 request->scheme_port ? request->scheme_port : HTTP_PORT, host);
	buf_printf(out, "%s %s%s%s %s\r\nHost: %s\r\n%s", request->method,
		   proxy_headers ? "http://" : "", proxy_headers ? host : "",
		   buf_text(&request->path), request->version, host,
		   proxy_headers ? proxy_headers : "");
	add_headers(out, &request->headers, request->last, request->websocket);
}

/* As browsers do, this joins a folded line to its header, and passes over what is no header. */
static void add_response_line(struct strlist *headers, struct http_line line)
{
	char *text = copy_trimmed(line);
	size_t name = token_len(line);

	if (isblank((unsigned char)*text) && headers->count) {
		char *start = headers->items[headers->count - 1];

		headers->items[headers->count - 1] = mem_printf("%s%s", start, text);
		free(start);
	} else if (name && text[name] == ':') {
		strlist_add(headers, text);
	}
	free(text);
}

ssize_t http_parse_response(void *result, const char *bytes, size_t len, struct error *err)
{
	struct http_response *response = result;
	const size_t at = strlen("HTTP/1.1 ");

	if (memcmp(bytes, "HTTP/1.", len < at - 2 ? len : at - 2) != 0)
		return error_set(err, "the answer is not HTTP");
	ssize_t head = limited_head_len(bytes, len, err);
	if (head <= 0)
		return head;
	struct http_line line = next_line(&bytes);
	if (line.len < at + 3 || strspn(line.text + at, "0123456789") != 3 ||
	    line.text[at] == '0' || has_control(line))
		return error_set(err, "the answer is not HTTP");
	response->status = (int)strtol(line.text + at, NULL, 10);
	response->last = line.text[at - 2] != '1';
	size_t skipped = at + 3 + (line.text[at + 3] == ' ');
	response->reason = mem_strndup(line.text + skipped, line.len - skipped);
	for (line = next_line(&bytes); line.len; line = next_line(&bytes)) {
		if (memchr(line.text, '\0', line.len) || memchr(line.text, '\r', line.len))
			return error_set(err, "a header of the answer is malformed");
		add_response_line(&response->headers, line);
	}
	take_hop_headers(&response->headers, &response->last, &response->websocket);
	response->websocket &= response->status == 101;
	return head;
}

void http_response_release(struct http_response *response)
{
	free(response->reason);
	strlist_release(&response->headers);
	*response = (struct http_response){ 0 };
}

int http_response_body(const struct http_response *response, struct http_body *body,
		       struct error *err)
{
	const char *coding = http_headers_get(&response->headers, "Transfer-Encoding");
	const char *length = NULL;

	*body = (struct http_body){ coding ? BODY_SIZE_START : BODY_UNTIL_CLOSE, 0 };
	if (coding && strcasecmp(coding, "chunked") != 0)
		return error_set(err, "the answer's Transfer-Encoding is not chunked");
	for (size_t i = 0; !coding && i < response->headers.count; i++) {
		const char *value = http_header_value(response->headers.items[i], "Content-Length");

		if (value && length && !text_is(value, length))
			return error_set(err, "the answer has two lengths");
		length = value ? value : length;
	}
	return length ? parse_length(body, length, err) : 0;
}

void http_add_response(struct buf *out, const struct http_response *response)
{
	buf_printf(out, "HTTP/1.1 %d %s\r\n", response->status, response->reason);
	add_headers(out, &response->headers, response->last, response->websocket);
}
