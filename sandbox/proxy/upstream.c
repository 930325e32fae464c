/* The way to a server: the connector's socket, and the host's own proxy if there is one. */
#include "sandbox/proxy/proxy.h"
#include "sandbox/proxy/socks.h"

/* Sends the message, empties it, and reads the answer. */
static int exchange(struct proxy_session *session, struct buf *message, stream_parser *parser,
		    void *answer)
{
	int rc = stream_write(&session->server, message->data, message->len, &session->err);

	buf_release(message);
	return rc < 0 ? -1 : stream_parse(&session->server, parser, answer, &session->err);
}

static int tunnel_http(struct proxy_session *session)
{
	struct http_response response = { 0 };
	struct buf message = BUF_INIT;
	char host[HOST_PORT_TEXT_SIZE];

	host_port_format(&session->destination, 0, host);
	buf_printf(&message, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host, host,
		   buf_text(&session->login));
	int rc = exchange(session, &message, http_parse_response, &response);
	if (rc == 0 && response.status / 100 != 2)
		rc = error_set(&session->err, "it answered %d", response.status);
	http_response_release(&response);
	return rc;
}

static int tunnel_socks(struct proxy_session *session, const char *user, const char *password)
{
	struct socks_message request = { SOCKS_CONNECT, session->destination }, reply;
	struct buf message = BUF_INIT;
	uint8_t answer, methods = *user ? 2 : 1;

	buf_add(&message, (uint8_t[]){ SOCKS_VERSION, methods, SOCKS_NO_LOGIN, SOCKS_LOGIN },
		2U + methods);
	if (exchange(session, &message, socks_parse_pair, &answer) < 0)
		return -1;
	if (answer == SOCKS_LOGIN) {
		buf_printf(&message, "%c%c%s%c%s", SOCKS_LOGIN_VERSION, (int)strlen(user), user,
			   (int)strlen(password), password);
		if (exchange(session, &message, socks_parse_pair, &answer) < 0)
			return -1;
	}
	if (answer)
		return error_set(&session->err, "it refused the login");
	socks_add_message(&message, &request);
	if (exchange(session, &message, socks_parse_message, &reply) < 0)
		return -1;
	return reply.code == SOCKS_GRANTED ? 0
					   : error_set(&session->err, "it answered %d", reply.code);
}

/* The login goes to the host's own proxy alone: never to a client or into an error. */
static void set_login(struct proxy_session *session, const char *user, const char *password)
{
	char *login = mem_printf("%s:%s", user, password);

	buf_add_text(&session->login, "Proxy-Authorization: Basic ");
	http_add_base64(&session->login, login);
	buf_add_text(&session->login, "\r\n");
	free(login);
}

int upstream_connect(struct proxy_session *session, struct message *connected)
{
	const char *variable = message_take_text(connected);
	int64_t kind = message_take_int(connected, 0, UPSTREAM_SOCKS);
	const char *user = message_take_text(connected), *password = message_take_text(connected);

	if (message_check(connected, &session->err) < 0)
		return -1;
	stream_release(&session->server);
	stream_init(&session->server, &connected->fds[0], session->supervisor);
	buf_release(&session->login);
	if (user)
		set_login(session, user, password);
	session->forwards = kind == UPSTREAM_HTTP && !session->tunnel;
	if ((kind == UPSTREAM_SOCKS &&
	     tunnel_socks(session, user ? user : "", password ? password : "") < 0) ||
	    (kind == UPSTREAM_HTTP && session->tunnel && tunnel_http(session) < 0))
		return error_wrap(&session->err, "the proxy in %s", variable);
	return 0;
}
