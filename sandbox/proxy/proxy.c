/*
 * approvd-proxy reads all HTTP and SOCKS, from clients and from the host's own proxy, and copies
 * the bytes. It decides nothing, and has only the sockets that it is sent.
 */
#include "sandbox/proxy/proxy.h"

#include <nettle/base64.h>

enum proxy_result {
	RESULT_MALFORMED,
	RESULT_UNSUPPORTED,
	RESULT_REFUSED,
	RESULT_UNREACHABLE,
	RESULT_OPEN
};

static const struct {
	const char *status;
	enum socks_reply code;
} replies[] = {
	[RESULT_MALFORMED] = { "400 Bad Request", SOCKS_FAILED },
	[RESULT_UNSUPPORTED] = { "501 Not Implemented", SOCKS_UNSUPPORTED },
	[RESULT_REFUSED] = { "403 Forbidden", SOCKS_NOT_ALLOWED },
	[RESULT_UNREACHABLE] = { "502 Bad Gateway", SOCKS_UNREACHABLE },
	[RESULT_OPEN] = { "200 Connection established", SOCKS_GRANTED },
};

struct proxy_session {
	int supervisor;
	bool done; /* PROXY_DONE has been sent */
	struct stream client, server;
	struct message answer;       /* owns the server's socket */
	const char *user, *password; /* for the host's own proxy; user is NULL without a login */
	bool socks;
	struct http_request request; /* of SOCKS too, as a tunnel */
	struct error err;            /* what the client is told */
};

static ssize_t parse_greeting_or_http(void *session, const char *bytes, size_t len,
				      struct error *err)
{
	struct proxy_session *self = session;
	uint8_t method = SOCKS_NO_METHOD;

	self->socks = bytes[0] == SOCKS_VERSION;
	if (!self->socks)
		return http_parse_request(&self->request, bytes, len, err);
	ssize_t used = socks_parse_greeting(&method, bytes, len, err);
	if (used > 0 &&
	    stream_write(&self->client, (uint8_t[]){ SOCKS_VERSION, method }, 2, err) < 0)
		return -1;
	return used > 0 && method == SOCKS_NO_METHOD ? error_set(err, "no login is offered") : used;
}

static enum proxy_result read_request(struct proxy_session *session)
{
	struct socks_message message;

	if (stream_parse(&session->client, parse_greeting_or_http, session, &session->err) < 0)
		return RESULT_MALFORMED;
	if (!session->socks)
		return RESULT_OPEN;
	if (stream_parse(&session->client, socks_parse_message, &message, &session->err) < 0)
		return RESULT_MALFORMED;
	if (message.code != SOCKS_CONNECT)
		return RESULT_UNSUPPORTED;
	session->request.destination = message.destination;
	session->request.tunnel = true;
	return message.destination.port ? RESULT_OPEN : RESULT_MALFORMED;
}

static void say_done(struct proxy_session *session)
{
	if (!session->done)
		(void)!message_send(session->supervisor, &(struct message){ .kind = PROXY_DONE },
				    ERROR_IGNORED);
	session->done = true;
}

static int ask_supervisor(struct proxy_session *session)
{
	/* A client that has sent all it has to say may close its half and still want the answer. */
	bool waits = session->request.tunnel && !session->client.unread.len;
	struct pollfd fds[] = { { session->supervisor, POLLIN, 0 },
				{ waits ? session->client.fd : -1, POLLRDHUP, 0 } };
	struct proxy_request request = { session->request.destination, session->request.tunnel };
	struct message message = { PROXY_REQUEST,
				   .body = { (char *)&request, sizeof(request), 0 } };

	if (message_send(session->supervisor, &message, &session->err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 && !fds[0].revents) {
		say_done(session);
		shutdown(session->supervisor, SHUT_WR);
	}
	return message_receive(session->supervisor, &session->answer, &session->err);
}

/* The login goes to the host's own proxy alone: never to a client or into an error. */
static void add_login(const struct proxy_session *session, struct buf *headers)
{
	if (!session->user)
		return;
	char *login = mem_printf("%s:%s", session->user, session->password);
	size_t size = BASE64_ENCODE_RAW_LENGTH(strlen(login));
	buf_add_text(headers, "Proxy-Authorization: Basic ");
	base64_encode_raw(buf_reserve(headers, size), strlen(login), (const uint8_t *)login);
	buf_set_len(headers, headers->len + size);
	buf_add_text(headers, "\r\n");
	free(login);
}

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
	struct buf message = BUF_INIT;
	char host[HOST_PORT_TEXT_SIZE];
	int status;

	host_port_format(&session->request.destination, 0, host);
	buf_printf(&message, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", host, host);
	add_login(session, &message);
	buf_add_text(&message, "\r\n");
	if (exchange(session, &message, http_parse_status, &status) < 0)
		return -1;
	return status / 100 == 2 ? 0 : error_set(&session->err, "it answered %d", status);
}

static int tunnel_socks(struct proxy_session *session)
{
	struct socks_message request = { SOCKS_CONNECT, session->request.destination }, reply;
	struct buf message = BUF_INIT;
	const char *user = session->user ? session->user : "";
	uint8_t answer, methods = *user ? 2 : 1;

	buf_add(&message, (uint8_t[]){ SOCKS_VERSION, methods, SOCKS_NO_LOGIN, SOCKS_LOGIN },
		2U + methods);
	if (exchange(session, &message, socks_parse_pair, &answer) < 0)
		return -1;
	if (answer == SOCKS_LOGIN) {
		buf_printf(&message, "%c%c%s%c%s", SOCKS_LOGIN_VERSION, (int)strlen(user), user,
			   (int)strlen(session->password), session->password);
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

static int greet_server(struct proxy_session *session, const char *upstream_variable)
{
	const struct http_request *request = &session->request;
	struct buf head = BUF_INIT, login = BUF_INIT;
	int64_t kind = message_take_int(&session->answer, 0, UPSTREAM_SOCKS);
	bool forwards = kind == UPSTREAM_HTTP && !request->tunnel;

	session->server.fd = session->answer.fds[0];
	session->user = message_take_text(&session->answer);
	session->password = message_take_text(&session->answer);
	if (message_check(&session->answer, &session->err) < 0)
		return -1;
	if ((kind == UPSTREAM_SOCKS && tunnel_socks(session) < 0) ||
	    (kind == UPSTREAM_HTTP && request->tunnel && tunnel_http(session) < 0))
		return error_wrap(&session->err, "the proxy in %s", upstream_variable);
	if (request->tunnel)
		return 0;
	add_login(session, &login);
	http_add_request(&head, request, forwards ? buf_text(&login) : NULL);
	int rc = stream_write(&session->server, head.data, head.len, &session->err);
	buf_release(&head);
	buf_release(&login);
	return rc;
}

static enum proxy_result open_destination(struct proxy_session *session)
{
	char name[HOST_PORT_TEXT_SIZE];

	if (ask_supervisor(session) < 0)
		return RESULT_UNREACHABLE;
	host_port_format(&session->request.destination, 0, name);
	const char *text = message_take_text(&session->answer);
	if (session->answer.kind == PROXY_REFUSED) {
		error_fill(&session->err, 0, "%s was refused. %s", name, text);
		return RESULT_REFUSED;
	}
	if (session->answer.kind != PROXY_CONNECTED)
		error_fill(&session->err, 0, "%s", text);
	else if (greet_server(session, text) == 0)
		return RESULT_OPEN;
	error_prepend(&session->err, "%s", name);
	return RESULT_UNREACHABLE;
}

static int reply(struct proxy_session *session, enum proxy_result result)
{
	struct buf out = BUF_INIT, text = BUF_INIT;

	if (session->socks) {
		socks_add_message(&out, &(struct socks_message){ (uint8_t)replies[result].code,
								 { "0.0.0.0", 0 } });
	} else if (result != RESULT_OPEN) {
		buf_add_text(&text, "approvd: ");
		for (char *at = session->err.text; (at = strchr(at, '\n'));)
			*at = ' ';
		text_escape(&text, session->err.text);
		buf_printf(&out,
			   "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
			   "X-Content-Type-Options: nosniff\r\nContent-Length: %zu\r\nConnection: "
			   "close\r\n\r\n%s\n",
			   replies[result].status, text.len + 1, text.data);
	} else if (session->request.tunnel) {
		buf_printf(&out, "HTTP/1.1 %s\r\n\r\n", replies[result].status);
	}
	int rc = stream_write(&session->client, out.data, out.len, &session->err);
	buf_release(&out);
	buf_release(&text);
	return rc;
}

static void serve_client(struct proxy_session *session)
{
	enum proxy_result result = read_request(session);

	if (result == RESULT_OPEN)
		result = open_destination(session);
	if (reply(session, result) < 0 || result != RESULT_OPEN)
		stream_finish(&session->client);
	else
		stream_forward(&session->client, &session->server,
			       session->request.tunnel ? NULL : &session->request.body);
}

static void serve(void *arg, int supervisor)
{
	struct proxy_session session = { .supervisor = supervisor };
	struct message opening = { 0 };

	(void)arg;
	if (message_receive(supervisor, &opening, &session.err) == 0) {
		session.client = (struct stream){ .fd = opening.fd_count ? opening.fds[0] : -1,
						  .stop = supervisor };
		session.server = (struct stream){ .fd = opening.fd_count > 1 ? opening.fds[1] : -1,
						  .stop = supervisor };
		if (opening.kind == PROXY_CLIENT)
			serve_client(&session);
		else if (opening.kind == PROXY_FORWARD)
			stream_forward(&session.client, &session.server, NULL);
	}
	message_release(&opening);
	message_release(&session.answer);
	say_done(&session);
	http_request_release(&session.request);
	buf_release(&session.client.unread);
	buf_release(&session.server.unread);
}

static int set_up(void *arg, struct message *setup, struct error *err)
{
	(void)arg;
	(void)setup;
	return helper_confine(&(struct confinement){ 0 }, err);
}

const struct helper_program proxy_program = { .set_up = set_up, .serve = serve };
