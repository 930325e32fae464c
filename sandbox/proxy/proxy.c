/*
 * approvd-proxy reads all HTTP and SOCKS, from clients and from the host's own proxy, and copies
 * the bytes. It decides nothing, and has only the sockets that it is sent.
 */
#include "sandbox/proxy/proxy.h"
#include "sandbox/proxy/socks.h"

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

/* A client with one of these in such a header shows an error only if it is JSON. */
static const struct {
	const char *header, *text;
} json_clients[] = {
	{ "Accept", "json" },
	{ "Content-Type", "json" },
	{ "User-Agent", "GitHub CLI" },
	{ "User-Agent", "npm/" },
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

int proxy_ask(struct proxy_session *session, const struct message *question, bool watches)
{
	struct pollfd fds[] = { { session->supervisor, POLLIN, 0 },
				{ watches ? session->client.fd : -1, POLLRDHUP, 0 } };

	if (message_send(session->supervisor, question, &session->err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) > 0 && !fds[0].revents) {
		say_done(session);
		shutdown(session->supervisor, SHUT_WR);
	}
	return message_receive(session->supervisor, &session->answer, &session->err);
}

enum proxy_result proxy_fail(struct proxy_session *session, enum proxy_result result)
{
	char name[HOST_PORT_TEXT_SIZE];

	host_port_format(&session->destination, 0, name);
	error_prepend(&session->err, "%s", name);
	return result;
}

enum proxy_result proxy_take_refusal(struct proxy_session *session)
{
	const char *text = message_take_text(&session->answer);
	char name[HOST_PORT_TEXT_SIZE];

	if (session->answer.kind != PROXY_REFUSED) {
		error_fill(&session->err, 0, "%s", text ? text : "there is no answer");
		return proxy_fail(session, RESULT_UNREACHABLE);
	}
	host_port_format(&session->destination, 0, name);
	error_fill(&session->err, 0, "%s%s was refused. %s",
		   session->opened ? "this request to " : "", name, text);
	return RESULT_REFUSED;
}

static enum proxy_result open_destination(struct proxy_session *session)
{
	struct proxy_request request = { session->request.destination, session->request.tunnel };
	struct message message = { PROXY_REQUEST,
				   .body = { (char *)&request, sizeof(request), 0 } };

	session->destination = request.destination;
	session->tunnel = request.tunnel;
	/* A client that has sent all it has to say may close its half and still want the answer. */
	if (proxy_ask(session, &message, session->tunnel && !session->client.unread.len) < 0)
		return RESULT_UNREACHABLE;
	if (session->answer.kind == PROXY_OPEN)
		return opened_init(session, &session->answer) < 0 ? RESULT_UNREACHABLE
								  : RESULT_OPEN;
	if (session->answer.kind != PROXY_CONNECTED)
		return proxy_take_refusal(session);
	return upstream_connect(session, &session->answer) < 0
		       ? proxy_fail(session, RESULT_UNREACHABLE)
		       : RESULT_OPEN;
}

static bool wants_json(const struct http_request *request)
{
	for (size_t i = 0; i < COUNT_OF(json_clients); i++) {
		const char *value = http_headers_get(&request->headers, json_clients[i].header);

		if (value && strstr(value, json_clients[i].text))
			return true;
	}
	return false;
}

static void add_error(struct buf *out, struct proxy_session *session, enum proxy_result result)
{
	struct buf text = BUF_INIT;
	bool json = wants_json(&session->request);

	buf_add_text(&text, "approvd: ");
	for (char *at = session->err.text; (at = strchr(at, '\n'));)
		*at = ' ';
	text_escape(&text, session->err.text);
	if (json) {
		json_t *body = json_object();

		/* npm shows the one, and gh and git-lfs the other. */
		jsonx_set_text(body, "error", text.data);
		jsonx_set_text(body, "message", text.data);
		buf_set_len(&text, 0);
		jsonx_dump(&text, body);
		json_decref(body);
	}
	buf_printf(out,
		   "HTTP/1.1 %s\r\nContent-Type: %s; charset=utf-8\r\n"
		   "X-Content-Type-Options: nosniff\r\nContent-Length: %zu\r\n"
		   "Connection: close\r\n\r\n",
		   replies[result].status, json ? "application/json" : "text/plain", text.len + 1);
	if (!text_is(session->request.method, "HEAD"))
		buf_printf(out, "%s\n", text.data);
	buf_release(&text);
}

int proxy_reply(struct proxy_session *session, enum proxy_result result)
{
	struct buf out = BUF_INIT;

	if (session->socks)
		socks_add_message(&out, &(struct socks_message){ (uint8_t)replies[result].code,
								 { "0.0.0.0", 0 } });
	else if (result != RESULT_OPEN)
		add_error(&out, session, result);
	else if (session->tunnel)
		buf_printf(&out, "HTTP/1.1 %s\r\n\r\n", replies[result].status);
	session->socks = false;
	int rc = stream_write(&session->client, out.data, out.len, &session->err);
	buf_release(&out);
	if (rc == 0 && result == RESULT_OPEN)
		return 0;
	stream_finish(&session->client);
	return -1;
}

static void serve_client(struct proxy_session *session)
{
	enum proxy_result result = read_request(session);

	if (result == RESULT_OPEN)
		result = open_destination(session);
	if (proxy_reply(session, result) < 0)
		return;
	/* A client would send its next request to a proxy here too, whichever host that is for. */
	session->request.last = true;
	if (session->opened) {
		opened_serve(session);
	} else if (session->tunnel) {
		flow_join(&session->client, &session->server);
	} else {
		session->request.websocket = false;
		exchange_run(session);
	}
}

static void send_certificate(struct proxy_session *session)
{
	struct message message = { .kind = PROXY_DONE };
	char *pem = authority_certificate(&session->shared->authority, &session->err);

	message_add_text(&message, pem);
	if (!pem || message_send(session->supervisor, &message, &session->err) < 0)
		message_send_error(session->supervisor, &session->err);
	session->done = true;
	message_release(&message);
	free(pem);
}

static void serve_opening(struct proxy_session *session, struct message *opening)
{
	if (opening->kind == PROXY_CERTIFICATE) {
		send_certificate(session);
	} else if (opening->kind == PROXY_CLIENT && opening->fd_count == 1) {
		stream_init(&session->client, &opening->fds[0], session->supervisor);
		serve_client(session);
	} else if (opening->kind == PROXY_FORWARD && opening->fd_count == 2) {
		stream_init(&session->client, &opening->fds[0], session->supervisor);
		stream_init(&session->server, &opening->fds[1], session->supervisor);
		flow_join(&session->client, &session->server);
	} else if (opening->kind == PROXY_GIT_STREAM && opening->fd_count == 2) {
		git_stream_serve(session, opening);
	} else if (opening->kind == PROXY_OPEN && opening->fd_count == 2) {
		stream_init(&session->client, &opening->fds[1], session->supervisor);
		session->tunnel = session->loopback = true;
		if (opened_init(session, opening) == 0)
			opened_serve(session);
	}
}

static void serve(void *shared, int supervisor)
{
	struct proxy_session session = {
		shared, supervisor, .client.fd = -1, .server.fd = -1, .trust_fd = -1,
	};
	struct message opening = { 0 };

	if (message_receive(supervisor, &opening, &session.err) == 0)
		serve_opening(&session, &opening);
	message_release(&opening);
	message_release(&session.answer);
	stream_release(&session.client);
	stream_release(&session.server);
	if (session.trust_fd >= 0)
		close(session.trust_fd);
	say_done(&session);
	exchange_release(&session);
	strlist_release(&session.decoys);
	buf_release(&session.login);
}

static int set_up(void *arg, struct message *setup, struct error *err)
{
	struct proxy_shared *shared = arg;

	jsonx_init();
	shared->authority.seed = message_take_copy(setup);
	return helper_confine(&(struct confinement){ 0 }, err);
}

const struct helper_program proxy_program = {
	.set_up = set_up,
	.serve = serve,
	.arg = &(struct proxy_shared){ .authority.lock = PTHREAD_MUTEX_INITIALIZER,
				       .trust.lock = PTHREAD_MUTEX_INITIALIZER,
				       .lock = PTHREAD_MUTEX_INITIALIZER },
};
