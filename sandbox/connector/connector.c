#include "sandbox/connector/connector.h"

#include "sandbox/connector/connector_protocol.h"
#include "sandbox/connector/tcp_connect.h"

#include <sys/prctl.h>

enum { CHAINED_LOOKUP_MS = 2000 }; /* behind a proxy, outside names often cannot be looked up */

struct connector {
	struct upstream_env upstream_env;
	bool local_names;
};

struct connector_session {
	const struct upstream_env *upstream_env;
	int supervisor, proxy, client;
	struct tcp_cancel cancel;
	bool private_is_open;
	struct message verdict; /* the supervisor's last */
	struct error err;       /* why the host cannot be reached */
};

/* Releases the question. With no answer, the verdict is empty, which refuses. */
static bool ask_supervisor(struct connector_session *session, struct message *question)
{
	if (message_send(session->supervisor, question, ERROR_IGNORED) < 0 ||
	    message_receive(session->supervisor, &session->verdict, ERROR_IGNORED) < 0)
		message_release(&session->verdict);
	message_release(question);
	return session->verdict.kind == CONNECTOR_ALLOWED;
}

static bool may_reach(struct connector_session *session, const struct host_port *destination)
{
	struct message question = { .kind = CONNECTOR_JUDGE };

	message_add_text(&question, destination->host);
	message_add_int(&question, destination->port);
	message_add_int(&question, ip_host_is_private(destination));
	const bool allowed = ask_supervisor(session, &question);
	session->private_is_open = allowed && message_take_flag(&session->verdict);
	return allowed;
}

static void record_refusal(struct connector_session *session, const char *reason)
{
	struct message question = { .kind = CONNECTOR_RECORD };

	message_add_text(&question, reason);
	ask_supervisor(session, &question);
}

/* False if that leaves none. */
static bool drop_private(struct tcp_addresses *addresses)
{
	size_t kept = 0;

	for (size_t i = 0; i < addresses->count; i++)
		if (!ip_address_is_private(&addresses->items[i]))
			addresses->items[kept++] = addresses->items[i];
	addresses->count = kept;
	return kept;
}

/*
 * For a name that has been judged: it is looked up once, and what was found is used.
 * Sets *server only for PROXY_CONNECTED, and the session's error only for PROXY_UNREACHABLE.
 */
static enum proxy_message open_server(struct connector_session *session,
				      const struct host_port *destination,
				      const struct upstream *upstream, int *server)
{
	struct error *err = &session->err;
	struct tcp_addresses addresses;

	if (upstream->variable && upstream->kind == UPSTREAM_NONE) {
		error_fill(err, 0, "%s is not an http:// or socks5:// URL", upstream->variable);
		record_refusal(session, err->text);
		return PROXY_UNREACHABLE;
	}
	if (tcp_look_up(&addresses, destination, session->cancel,
			upstream->variable ? CHAINED_LOOKUP_MS : TCP_TIMEOUT_MS, err) < 0) {
		if (!upstream->variable)
			return PROXY_UNREACHABLE;
	} else if (!session->private_is_open && !drop_private(&addresses)) {
		record_refusal(session, CONNECTOR_PRIVATE_REASON);
		return PROXY_REFUSED;
	}
	if (!upstream->variable ||
	    tcp_look_up(&addresses, &upstream->server, session->cancel, TCP_TIMEOUT_MS, err) == 0)
		*server = tcp_connect(&addresses, NULL, session->cancel, err);
	if (*server >= 0)
		return PROXY_CONNECTED;
	if (upstream->variable)
		error_prepend(err, "the proxy in %s", upstream->variable);
	return PROXY_UNREACHABLE;
}

/* Takes server, which is -1 unless kind is PROXY_CONNECTED. */
static void answer_proxy(struct connector_session *session, enum proxy_message kind, int server,
			 const struct upstream *upstream)
{
	struct message answer = { .kind = kind };

	if (answer.kind == PROXY_CONNECTED) {
		answer.fds[answer.fd_count++] = server;
		message_add_text(&answer, upstream->variable);
		message_add_int(&answer, upstream->kind);
		message_add_text(&answer, upstream->has_login ? buf_text(&upstream->user) : NULL);
		message_add_text(&answer, buf_text(&upstream->password));
	} else if (answer.kind == PROXY_REFUSED) {
		const char *reason = message_take_text(&session->verdict);

		message_add_text(&answer, reason ? reason : "The run has ended.");
	} else {
		message_add_text(&answer, session->err.text);
	}
	(void)!message_send(session->proxy, &answer, ERROR_IGNORED);
	fd_close(server);
	message_release(&answer);
}

static bool connect_server(struct connector_session *session, const struct proxy_request *request)
{
	const struct upstream *upstream = destination_upstream(session->upstream_env, request);
	int server = -1;
	const enum proxy_message kind =
		open_server(session, &request->destination, upstream, &server);

	answer_proxy(session, kind, server, upstream);
	return kind == PROXY_CONNECTED;
}

static void answer_request(struct connector_session *session, const struct proxy_request *request)
{
	if (may_reach(session, &request->destination))
		connect_server(session, request);
	else if (session->verdict.kind != CONNECTOR_OPENED)
		answer_proxy(session, PROXY_REFUSED, -1, NULL);
}

bool connector_take_request(struct proxy_request *request, const struct message *message)
{
	const struct host_port *destination = &request->destination;
	char normal[DOMAIN_SIZE];

	if (message->kind != PROXY_REQUEST || message->body.len != sizeof(*request))
		return false;
	memcpy(request, message->body.data, sizeof(*request));
	return memchr(destination->host, '\0', sizeof(destination->host)) &&
	       domain_normalize(destination->host, normal, ERROR_IGNORED) == 0 &&
	       text_is(normal, destination->host) && destination->port > 0 &&
	       destination->port <= UINT16_MAX;
}

/* False if the proxy has said its last word. One that has failed is the supervisor's to find. */
static bool serve_request(struct connector_session *session)
{
	struct message message = { PROXY_CLIENT, .fds = { session->client }, .fd_count = 1 };
	struct pollfd fds[] = { { session->proxy, POLLIN, 0 }, { session->supervisor, POLLIN, 0 } };
	struct proxy_request request;

	if (message_send(session->proxy, &message, ERROR_IGNORED) == 0 &&
	    TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), 2 * PROXY_TIMEOUT_MS)) > 0 &&
	    fds[0].revents && message_receive(session->proxy, &message, ERROR_IGNORED) == 0 &&
	    connector_take_request(&request, &message))
		answer_request(session, &request);
	else
		shutdown(session->proxy, SHUT_WR);
	const bool goes_on = message.kind != PROXY_DONE;
	message_release(&message);
	return goes_on;
}

/* inside is NULL for the host's loopback. */
static int connect_loopback(struct connector_session *session, int port,
			    const struct tcp_sockets *inside)
{
	struct tcp_addresses loopback = { .count = 2 };

	ip_address_parse(&loopback.items[0], &(struct host_port){ "127.0.0.1", port });
	ip_address_parse(&loopback.items[1], &(struct host_port){ "::1", port });
	return tcp_connect(&loopback, inside, session->cancel, &session->err);
}

static void forward_port(struct connector_session *session, int port,
			 const struct tcp_sockets *inside)
{
	struct message message = { PROXY_FORWARD, .fd_count = 2 };
	int server = connect_loopback(session, port, inside);

	if (server < 0) {
		shutdown(session->proxy, SHUT_WR);
		return;
	}
	message.fds[0] = inside ? server : session->client;
	message.fds[1] = inside ? session->client : server;
	(void)!message_send(session->proxy, &message, ERROR_IGNORED);
	close(server);
}

/* Returns as serve_request() does. */
static bool serve_client(const struct connector *connector, int supervisor, struct message *opening)
{
	const int port = (int)message_take_int(opening, 0, UINT16_MAX);
	const bool published = message_take_flag(opening);
	const struct tcp_sockets inside = { opening->fd_count > 2 ? opening->fds[2] : -1,
					    opening->fd_count > 3 ? opening->fds[3] : -1 };
	struct connector_session session = { .upstream_env = &connector->upstream_env,
					     .supervisor = supervisor,
					     .client = opening->fds[0],
					     .proxy = opening->fds[1],
					     .cancel = { supervisor, opening->fds[1] } };
	bool goes_on = true;

	if (port)
		forward_port(&session, port, published ? &inside : NULL);
	else
		goes_on = serve_request(&session);
	message_release(&session.verdict);
	return goes_on;
}

static bool serve_opened(const struct connector *connector, int supervisor, struct message *opening)
{
	struct connector_session session = { .upstream_env = &connector->upstream_env,
					     .supervisor = supervisor,
					     .proxy = opening->fds[0],
					     .cancel = { supervisor, opening->fds[0] } };
	const char *host = message_take_text(opening);
	struct proxy_request request = { 0 };
	bool connected;

	request.destination.port = (int)message_take_int(opening, 1, UINT16_MAX);
	request.tunnel = message_take_flag(opening);
	session.private_is_open = message_take_flag(opening);
	if (host) {
		text_copy(request.destination.host, sizeof(request.destination.host), host);
		connected = connect_server(&session, &request);
	} else {
		const int server = connect_loopback(&session, request.destination.port, NULL);

		connected = server >= 0;
		answer_proxy(&session, connected ? PROXY_CONNECTED : PROXY_UNREACHABLE, server,
			     &(struct upstream){ 0 });
	}
	message_release(&session.verdict);
	return connected;
}

static void serve(void *arg, int supervisor)
{
	struct message opening = { 0 }, done = { .kind = CONNECTOR_DONE };

	if (message_receive(supervisor, &opening, ERROR_IGNORED) < 0)
		message_release(&opening);
	if (opening.kind == CONNECTOR_CLIENT && opening.fd_count >= 2)
		message_add_int(&done, serve_client(arg, supervisor, &opening));
	else if (opening.kind == CONNECTOR_SERVER && opening.fd_count == 1)
		message_add_int(&done, serve_opened(arg, supervisor, &opening));
	message_release(&opening);
	(void)!message_send(supervisor, &done, ERROR_IGNORED);
	message_release(&done);
}

/*
 * Unix sockets cannot be allowed one by one, and some lead to the user's authority. Without them,
 * the C library passes over nscd and systemd-resolved's module, and asks the name server itself.
 */
static int set_up(void *arg, struct message *setup, struct error *err)
{
	struct connector *connector = arg;
	const struct upstream_env *env = &connector->upstream_env;
	struct confinement confinement = { .network = true };

	(void)setup;
	upstream_env_init(&connector->upstream_env);
	confinement.unix_sockets = connector->local_names ||
				   text_ends(env->for_tunnels.server.host, ".local") ||
				   text_ends(env->for_requests.server.host, ".local");
	confine_add_system_paths(&confinement.readable);
	int rc = helper_confine(&confinement, err);
	strlist_release(&confinement.readable);
	return rc;
}

void connector_serve(bool local_names)
{
	struct connector connector = { .local_names = local_names };

	prctl(PR_SET_NAME, "approvd-connect");
	helper_main(&(struct helper_program){ set_up, serve, &connector });
}
