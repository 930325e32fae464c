#include "reviewer/http/http_exchange.h"

#include "policy/base/url.h"

#include <microhttpd.h>
#include <netdb.h>

const char *http_exchange_header(const struct http_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->mhd, MHD_HEADER_KIND, name);
}

const char *http_exchange_peer(const struct http_exchange *exchange, char text[HTTP_PEER_SIZE])
{
	const struct sockaddr *peer =
		MHD_get_connection_info(exchange->mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	if (!peer || (peer->sa_family != AF_INET && peer->sa_family != AF_INET6) ||
	    getnameinfo(peer, sizeof(struct sockaddr_in6), text, HTTP_PEER_SIZE, NULL, 0,
			NI_NUMERICHOST) != 0)
		return NULL;
	return text;
}

struct query_reader {
	json_t *query;
	struct error *err;
	int rc;
};

static enum MHD_Result read_pair(void *arg, enum MHD_ValueKind kind, const char *raw_name,
				 const char *raw_value)
{
	struct query_reader *reader = arg;
	char *name = url_decode(raw_name, strlen(raw_name));
	char *value = raw_value ? url_decode(raw_value, strlen(raw_value)) : mem_strdup("");

	(void)kind;
	if (!name || !value)
		reader->rc = error_set(reader->err, "the query is not percent-encoded UTF-8");
	else if (json_object_get(reader->query, name))
		reader->rc = error_set(reader->err, "%.80s is given twice", name);
	else
		jsonx_set_text(reader->query, name, value);
	free(name);
	free(value);
	return reader->rc == 0 ? MHD_YES : MHD_NO;
}

json_t *http_exchange_query(const struct http_exchange *exchange, struct error *err)
{
	struct query_reader reader = { json_object(), err, 0 };

	MHD_get_connection_values(exchange->mhd, MHD_GET_ARGUMENT_KIND, read_pair, &reader);
	if (reader.rc == 0)
		return reader.query;
	json_decref(reader.query);
	return NULL;
}

struct framing {
	const char *length;
	const char *encoding;
	int count;
};

static enum MHD_Result read_framing(void *arg, enum MHD_ValueKind kind, const char *name,
				    const char *value)
{
	struct framing *framing = arg;
	bool is_length = strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0;

	(void)kind;
	if (is_length || strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0) {
		*(is_length ? &framing->length : &framing->encoding) = value;
		framing->count++;
	}
	return MHD_YES;
}

/* libmicrohttpd picks one of several framings, and a proxy in front might pick another. */
int http_exchange_framing(const struct http_exchange *exchange, uint64_t *len, bool *chunked,
			  struct error *err)
{
	struct framing framing = { 0 };
	int64_t length = 0;

	MHD_get_connection_values(exchange->mhd, MHD_HEADER_KIND, read_framing, &framing);
	if (framing.count > 1)
		return error_set(err, "give one Content-Length or one Transfer-Encoding");
	if (framing.encoding && strcasecmp(framing.encoding, "chunked") != 0)
		return error_set(err, "the only Transfer-Encoding is chunked");
	if (framing.length && text_to_int(framing.length, 0, INT64_MAX, &length, err) < 0)
		return error_wrap(err, "Content-Length");
	*len = (uint64_t)length;
	*chunked = framing.encoding != NULL;
	return 0;
}

void http_exchange_admit(struct http_exchange *exchange, size_t body_max, const char *sender)
{
	exchange->body_max = body_max;
	exchange->sender = sender;
	exchange->admitted = true;
	exchange->wake(exchange);
}

void http_exchange_add_header(struct http_exchange *exchange, const char *name, const char *value)
{
	MHD_add_response_header(exchange->response, name, value);
}

void http_exchange_reply(struct http_exchange *exchange, unsigned status, const char *content_type,
			 const char *bytes, size_t len)
{
	exchange->hung_up = NULL;
	exchange->status = status;
	exchange->response = mem_checked(
		MHD_create_response_from_buffer(len, (void *)bytes, MHD_RESPMEM_MUST_COPY));
	http_exchange_add_header(exchange, "Content-Type", content_type);
	http_exchange_add_header(exchange, "Cache-Control", "no-store");
	http_exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
	exchange->wake(exchange);
}

static void reply_document(struct http_exchange *exchange, unsigned status,
			   const char *content_type, json_t *json)
{
	struct buf text = BUF_INIT;

	jsonx_dump(&text, json);
	buf_add_char(&text, '\n');
	http_exchange_reply(exchange, status, content_type, text.data, text.len);
	buf_release(&text);
	json_decref(json);
}

void http_exchange_reply_json(struct http_exchange *exchange, unsigned status, json_t *json)
{
	reply_document(exchange, status, "application/json", json);
}

void http_exchange_refuse(struct http_exchange *exchange, unsigned status, const char *format, ...)
{
	char detail[1200];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	reply_document(exchange, status, "application/problem+json",
		       json_pack("{ss ss si so}", "type", "about:blank", "title",
				 MHD_get_reason_phrase_for(status), "status", status, "detail",
				 jsonx_text(detail)));
}

void http_exchange_retry_later(struct http_exchange *exchange, unsigned status, int64_t seconds,
			       const char *detail)
{
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, seconds);
	http_exchange_refuse(exchange, status, "%s", detail);
	http_exchange_add_header(exchange, "Retry-After", number);
}
