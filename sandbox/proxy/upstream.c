#include "sandbox/proxy/upstream.h"

#include "policy/base/mem.h"
#include "sandbox/proxy/http.h"
#include "sandbox/proxy/socks.h"

#include <nettle/base64.h>

void upstream_add_login(const struct upstream *upstream, struct buf *headers)
{
	size_t size;
	char *login;

	if (!upstream->user)
		return;
	login = mem_printf("%s:%s", upstream->user, upstream->password);
	size = BASE64_ENCODE_RAW_LENGTH(strlen(login));
	buf_add_text(headers, "Proxy-Authorization: Basic ");
	base64_encode_raw(buf_reserve(headers, size), strlen(login), (const uint8_t *)login);
	buf_set_len(headers, headers->len + size);
	buf_add_text(headers, "\r\n");
	free(login);
}

/* Sends the message, empties it, and reads the answer. */
static int exchange(struct stream *stream, struct buf *message, stream_parser *parser, void *answer,
		    struct error *err)
{
	int rc = stream_write(stream, message->data, message->len, err);

	buf_release(message);
	return rc < 0 ? -1 : stream_parse(stream, parser, answer, err);
}

static int tunnel_http(const struct upstream *upstream, struct stream *stream,
		       const struct host_port *destination, struct error *err)
{
	struct buf message = BUF_INIT;
	char host[HOST_PORT_TEXT_SIZE];
	int status;

	host_port_format(destination, 0, host);
	buf_printf(&message, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", host, host);
	upstream_add_login(upstream, &message);
	buf_add_text(&message, "\r\n");
	if (exchange(stream, &message, http_parse_status, &status, err) < 0)
		return -1;
	return status / 100 == 2 ? 0 : error_set(err, "it answered %d", status);
}

static int tunnel_socks(const struct upstream *upstream, struct stream *stream,
			const struct host_port *destination, struct error *err)
{
	struct socks_message request = { SOCKS_CONNECT, *destination }, reply;
	struct buf message = BUF_INIT;
	const char *user = upstream->user ? upstream->user : "";
	uint8_t answer, methods = *user ? 2 : 1;

	buf_add(&message, (uint8_t[]){ SOCKS_VERSION, methods, SOCKS_NO_LOGIN, SOCKS_LOGIN },
		2U + methods);
	if (exchange(stream, &message, socks_parse_pair, &answer, err) < 0)
		return -1;
	if (answer == SOCKS_LOGIN) {
		buf_printf(&message, "%c%c%s%c%s", SOCKS_LOGIN_VERSION, (int)strlen(user), user,
			   (int)strlen(upstream->password), upstream->password);
		if (exchange(stream, &message, socks_parse_pair, &answer, err) < 0)
			return -1;
	}
	if (answer)
		return error_set(err, "it refused the login");
	socks_add_message(&message, &request);
	if (exchange(stream, &message, socks_parse_message, &reply, err) < 0)
		return -1;
	return reply.code == SOCKS_GRANTED ? 0 : error_set(err, "it answered %d", reply.code);
}

int upstream_open_tunnel(const struct upstream *upstream, struct stream *stream,
			 const struct host_port *destination, struct error *err)
{
	return (upstream->kind == UPSTREAM_SOCKS ? tunnel_socks : tunnel_http)(upstream, stream,
									       destination, err);
}
