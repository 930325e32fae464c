/*
 * A connection whose every request is judged. The order is what matters: the host is checked, the
 * supervisor allows, the server proves who it is, and only then is a real value sent.
 */
#include "sandbox/proxy/git_request.h"
#include "sandbox/proxy/proxy.h"
#include "sandbox/proxy/request_kind.h"
#include "sandbox/proxy/swap.h"

#define MORE_FOLLOWS "\n[the rest of the body is not shown]"

/* Of the logins made from a host's values, which a client can vary without end. */
enum { MAX_REMEMBERED_ECHOES = 32 };

static char *const loopback_names[] = { "localhost", "127.0.0.1", "::1", NULL };

int opened_init(struct proxy_session *session, struct message *open)
{
	const char *host = message_take_text(open);

	session->destination.port = (int)message_take_int(open, 1, UINT16_MAX);
	message_take_texts(open, &session->decoys);
	if (message_check(open, &session->err) < 0)
		return -1;
	if (!host || !open->fd_count)
		return error_set(&session->err, "the supervisor's message is malformed");
	session->opened = true;
	session->trust_fd = open->fds[0];
	open->fds[0] = -1;
	return domain_normalize(host, session->destination.host, &session->err);
}

int opened_report(struct proxy_session *session, bool was_allowed)
{
	struct message message = { .kind = PROXY_FAILED };

	message_add_int(&message, was_allowed);
	message_add_text(&message, session->err.text);
	if (message_send(session->supervisor, &message, ERROR_IGNORED) == 0)
		(void)!message_receive(session->supervisor, &message, ERROR_IGNORED);
	message_release(&message);
	return -1;
}

static void list_names(const struct proxy_session *session, struct strlist *names)
{
	strlist_add(names, session->destination.host);
	for (size_t i = 0; session->loopback && loopback_names[i]; i++)
		strlist_add_once(names, loopback_names[i]);
}

static bool is_destination(const struct proxy_session *session, const struct host_port *named)
{
	struct strlist names = STRLIST_INIT;

	list_names(session, &names);
	bool same = named->port == session->destination.port && strlist_has(&names, named->host);
	strlist_release(&names);
	return same;
}

/* One address may serve many sites, and the server picks by these names. */
static int check_host(struct proxy_session *session)
{
	struct http_request *request = &session->request;
	struct host_port named = session->destination;

	if ((request->host &&
	     host_port_parse(&named, request->host, strlen(request->host),
			     session->client.tls ? HTTPS_PORT : HTTP_PORT, &session->err) < 0) ||
	    !is_destination(session, &named) ||
	    (request->destination.port && !is_destination(session, &request->destination))) {
		error_fill(&session->err, 0,
			   "the request names another host or port than the one "
			   "that its connection is for");
		return opened_report(session, false);
	}
	request->destination = named;
	return 0;
}

/* As text of a limited size, which says so if it is not the whole. */
static void add_body_start(const struct proxy_session *session, struct message *question)
{
	const size_t room = PROXY_BODY_START_BYTES - sizeof(MORE_FOLLOWS);
	const struct buf *content = &session->content;
	size_t len = text_cut(buf_text(content), content->len, room);
	struct buf text = BUF_INIT;

	text_repair(&text, buf_text(content), len);
	if (text.len > room || len < content->len || session->request.body.state != BODY_DONE) {
		buf_set_len(&text, text_cut(buf_text(&text), text.len, room));
		buf_add_text(&text, MORE_FOLLOWS);
	}
	message_add_text(question, text.len ? text.data : NULL);
	buf_release(&text);
}

/* To a server that ignores it. No method starts with a brace, so one line of JSON could not. */
static bool body_could_start_request(const struct proxy_session *session)
{
	const struct buf *body = &session->content;

	return session->request.body.state != BODY_DONE ||
	       (body->len && (*body->data != '{' || strcspn(body->data, "\r\n") + 1 < body->len));
}

/* The one place where the start of a body is read, before the request is judged. */
static int describe(struct proxy_session *session, struct strlist *decoys, struct message *question)
{
	struct http_request *request = &session->request;
	size_t wanted = request_kind_body_bytes(request);

	if (request->path.len > PROXY_PATH_MAX_BYTES ||
	    !text_is_utf8(request->path.data, request->path.len))
		return error_set(&session->err, "the path is not UTF-8 of at most %d bytes",
				 PROXY_PATH_MAX_BYTES);
	for (size_t i = 0; i < session->decoys.count; i++)
		if (swap_finds(&request->headers, session->decoys.items[i]))
			strlist_add_once(decoys, session->decoys.items[i]);
	if (decoys->count > PROXY_MAX_DECOYS)
		return error_set(&session->err, "the request has more than %d credentials",
				 PROXY_MAX_DECOYS);
	if (exchange_read_ahead(session, wanted) < 0)
		return -1;
	enum request_kind kind = request_kind_of(request, &session->content);
	json_t *push = NULL;
	if (git_request_read(session, decoys, &kind, &push) < 0)
		return opened_report(session, false);
	if (kind == REQUEST_READ || (session->decoys.count && !decoys->count))
		request->last |= body_could_start_request(session);
	message_add_int(question, session->client.tls != NULL);
	message_add_int(question, session->server.fd < 0);
	message_add_int(question, kind);
	message_add_text(question, request->method);
	message_add_text(question, request->path.data);
	if (kind == REQUEST_READ || json_object_get(push, "url"))
		message_add_text(question, NULL);
	else
		add_body_start(session, question);
	message_add_texts(question, decoys->items);
	message_add_json(question, push);
	json_decref(push);
	return 0;
}

/* Takes PROXY_CONNECTED. */
static int connect_server(struct proxy_session *session, struct message *connected)
{
	session->reused = false;
	if (upstream_connect(session, connected) < 0)
		return -1;
	if (session->client.tls &&
	    tls_connect(&session->server, &session->shared->trust, session->trust_fd,
			session->request.destination.host, &session->err) < 0)
		return opened_report(session, true);
	return 0;
}

/* A server may keep a value and show it later, to a request that has none. */
static void share_echoes(struct proxy_session *session, size_t value_count)
{
	struct echo *own = &session->echo;
	char name[HOST_PORT_TEXT_SIZE];

	host_port_format(&session->destination, 0, name);
	pthread_mutex_lock(&session->shared->lock);
	struct echo *all = map_get_or_add(&session->shared->echoes, name, sizeof(*all));
	for (size_t i = 0; i < own->reals.count; i++)
		if (i < value_count || all->reals.count < MAX_REMEMBERED_ECHOES)
			echo_add(all, own->reals.items[i], own->decoys.items[i]);
	for (size_t i = 0; i < all->reals.count; i++)
		echo_add(own, all->reals.items[i], all->decoys.items[i]);
	pthread_mutex_unlock(&session->shared->lock);
}

/* Takes PROXY_ALLOWED. A decoy for which the supervisor has no value goes out as it is. */
static int put_in_values(struct proxy_session *session, const struct strlist *decoys)
{
	struct strlist *headers = &session->request.headers;
	struct swap swaps[PROXY_MAX_DECOYS];
	size_t count = 0;

	for (size_t i = 0; i < decoys->count; i++) {
		const char *user = message_take_text(&session->answer);
		const char *real = message_take_text(&session->answer);

		if (!real)
			continue;
		swaps[count++] = (struct swap){ decoys->items[i], real, user };
		/* That password says that the user's name is the token. */
		echo_add(&session->echo, user && text_is(real, "x-oauth-basic") ? user : real,
			 decoys->items[i]);
	}
	size_t value_count = session->echo.reals.count;
	if (message_check(&session->answer, &session->err) < 0 ||
	    swap_headers(headers, swaps, count, &session->echo, &session->err) < 0)
		return -1;
	share_echoes(session, value_count);
	if (session->echo.reals.count) {
		http_headers_remove(headers, "Sec-WebSocket-Extensions");
		http_headers_remove(headers, "TE");
		http_headers_remove(headers, "Accept-Encoding");
		strlist_add(headers, "Accept-Encoding: identity");
	}
	return 0;
}

static bool server_has_left(struct proxy_session *session)
{
	if (session->server.fd < 0)
		return false;
	stream_receive(&session->server);
	return session->server.state != STREAM_OPEN || session->server.unread.len;
}

/* Leaves PROXY_ALLOWED in the answer, and in connected any socket that came before it. */
static enum proxy_result ask(struct proxy_session *session, const struct message *question,
			     struct message *connected)
{
	if (proxy_ask(session, question, session->client.tls) < 0)
		return RESULT_UNREACHABLE;
	if (session->answer.kind == PROXY_CONNECTED) {
		*connected = session->answer;
		session->answer = (struct message){ 0 };
		if (message_receive(session->supervisor, &session->answer, &session->err) < 0)
			return RESULT_UNREACHABLE;
	}
	if (session->answer.kind != PROXY_ALLOWED)
		return proxy_take_refusal(session);
	if (!session->done)
		return RESULT_OPEN;
	error_fill(&session->err, 0, "the client closed its connection during the review");
	return RESULT_MALFORMED;
}

/* A review can outlast a server's patience, and a client would not send a write twice. */
static enum proxy_result reconnect(struct proxy_session *session)
{
	if (proxy_ask(session, &(struct message){ .kind = PROXY_RECONNECT }, false) < 0)
		return RESULT_UNREACHABLE;
	if (session->answer.kind != PROXY_CONNECTED)
		return proxy_take_refusal(session);
	return connect_server(session, &session->answer) < 0
		       ? proxy_fail(session, RESULT_UNREACHABLE)
		       : RESULT_OPEN;
}

static enum proxy_result judge(struct proxy_session *session)
{
	struct message question = { .kind = PROXY_JUDGE }, connected = { 0 };
	struct strlist decoys = STRLIST_INIT;
	enum proxy_result result = describe(session, &decoys, &question) < 0
					   ? RESULT_MALFORMED
					   : ask(session, &question, &connected);

	if (result == RESULT_OPEN &&
	    ((session->server.fd < 0 && connect_server(session, &connected) < 0) ||
	     put_in_values(session, &decoys) < 0))
		result = proxy_fail(session, RESULT_UNREACHABLE);
	if (result == RESULT_OPEN && session->reused && server_has_left(session))
		result = reconnect(session);
	message_release(&question);
	message_release(&connected);
	message_release(&session->answer);
	strlist_release(&decoys);
	return result;
}

/* For as long as it takes, unless either side closes or the run ends. */
static bool wait_for_client(struct proxy_session *session)
{
	struct stream *client = &session->client;

	while (!server_has_left(session)) {
		struct pollfd fds[] = { { client->fd, POLLIN, 0 },
					{ session->server.fd, POLLIN, 0 },
					{ session->supervisor, POLLIN, 0 } };

		if (client->unread.len)
			return true;
		if (client->state != STREAM_OPEN ||
		    TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) < 0 || fds[2].revents)
			break;
		stream_receive(client);
	}
	stream_finish(client);
	return false;
}

static bool serve_request(struct proxy_session *session)
{
	enum proxy_result result =
		check_host(session) < 0 ? proxy_fail(session, RESULT_REFUSED) : judge(session);

	return result == RESULT_OPEN ? exchange_run(session) : proxy_reply(session, result) == 0;
}

static bool serve_next(struct proxy_session *session)
{
	exchange_release(session);
	session->request.scheme_port = session->client.tls ? HTTPS_PORT : HTTP_PORT;
	if (!wait_for_client(session))
		return false;
	if (stream_parse(&session->client, http_parse_request, &session->request, &session->err) <
	    0)
		return proxy_reply(session, RESULT_MALFORMED) == 0;
	return serve_request(session);
}

static int accept_tls(struct proxy_session *session)
{
	struct strlist names = STRLIST_INIT;

	list_names(session, &names);
	int rc = tls_accept(&session->client, &session->shared->authority, names.items,
			    &session->err);
	strlist_release(&names);
	/* With a code the client has only left, as one does with a connection that it had to spare.
	 */
	if (rc == 0 || session->err.code)
		return rc;
	error_prepend(&session->err, "the program may not trust the run's certificate authority; "
				     "point it at the file in SSL_CERT_FILE");
	return opened_report(session, false);
}

void opened_serve(struct proxy_session *session)
{
	if (!session->tunnel) {
		serve_request(session);
		return;
	}
	bool goes_on =
		wait_for_client(session) &&
		(session->client.unread.data[0] != TLS_FIRST_BYTE || accept_tls(session) == 0);
	while (goes_on)
		goes_on = serve_next(session);
}
