#include "sandbox/supervisor/network/tcp_client.h"

#include "policy/base/text.h"
#include "sandbox/supervisor/network/host_check.h"
#include "sandbox/supervisor/network/upstream_env.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
	CHAINED_LOOKUP_MS = 2000, /* behind a proxy, outside names often cannot be looked up */
	LAST_BYTES_MS = 1000,
};

/* Waits for events on the proxy's socket, or for the time-out. False once the run ends. */
static bool await_proxy(const struct tcp_client *client, short events, int timeout_ms)
{
	struct pollfd fds[] = { { client->proxy.socket, events, 0 }, { client->stop, POLLIN, 0 } };

	TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), timeout_ms));
	return fds[0].revents || !fds[1].revents;
}

/* Sends the message and replaces it with the reply, or with nothing if the run ends first. */
static int ask_proxy(struct tcp_client *client, struct message *message, int timeout_ms)
{
	struct error told;
	int rc = helper_send(&client->proxy, message, &told);

	message_release(message);
	if (rc < 0 || !await_proxy(client, POLLIN, timeout_ms))
		return rc;
	return helper_receive(&client->proxy, message, &told);
}

bool tcp_client_take_request(struct proxy_request *request, const struct message *message)
{
	const struct host_port *destination = &request->destination;
	char normal[DOMAIN_SIZE];
	struct error ignored;

	if (message->kind != PROXY_REQUEST || message->body.len != sizeof(*request))
		return false;
	memcpy(request, message->body.data, sizeof(*request));
	return memchr(destination->host, '\0', sizeof(destination->host)) &&
	       domain_normalize(destination->host, normal, &ignored) == 0 &&
	       text_is(normal, destination->host) && destination->port > 0 &&
	       destination->port <= UINT16_MAX;
}

/*
 * The order is the promise: the name is judged, then looked up once, and what was found is used.
 * Sets *server only for PROXY_CONNECTED, and err only for PROXY_UNREACHABLE.
 */
static enum proxy_message open_server(struct host_check *check, const struct proxy_request *request,
				      struct upstream_env *upstream, struct tcp_cancel cancel,
				      int *server, struct error *err)
{
	struct tcp_addresses addresses;

	if (!host_check_name(check))
		return PROXY_REFUSED;
	if (upstream_env_init(upstream, request, err) < 0) {
		host_check_record_refusal(check, err->text);
		return PROXY_UNREACHABLE;
	}
	if (tcp_look_up(&addresses, check->destination, cancel,
			upstream->variable ? CHAINED_LOOKUP_MS : TCP_TIMEOUT_MS, err) < 0) {
		if (!upstream->variable)
			return PROXY_UNREACHABLE;
	} else if (!host_check_addresses(check, &addresses)) {
		return PROXY_REFUSED;
	}
	if (!upstream->variable ||
	    tcp_look_up(&addresses, &upstream->server, cancel, TCP_TIMEOUT_MS, err) == 0)
		*server = tcp_connect(&addresses, NULL, cancel, err);
	if (*server >= 0)
		return PROXY_CONNECTED;
	if (upstream->variable)
		error_prepend(err, "the proxy in %s", upstream->variable);
	return PROXY_UNREACHABLE;
}

static void answer_request(struct tcp_client *client, const struct proxy_request *request)
{
	struct host_check check = { .options = client->options,
				    .destination = &request->destination,
				    .client = client->fd,
				    .caller = client->proxy.socket };
	struct tcp_cancel cancel = { client->stop, client->proxy.socket };
	struct upstream_env upstream = { 0 };
	struct message answer = { 0 };
	struct error err;
	int server = -1;

	answer.kind = open_server(&check, request, &upstream, cancel, &server, &err);
	if (answer.kind == PROXY_CONNECTED) {
		answer.fds[answer.fd_count++] = server;
		message_add_text(&answer, upstream.variable);
		message_add_int(&answer, upstream.kind);
		message_add_text(&answer, upstream.has_login ? buf_text(&upstream.user) : NULL);
		message_add_text(&answer, buf_text(&upstream.password));
	} else {
		message_add_text(&answer, answer.kind == PROXY_REFUSED ? buf_text(&check.refusal)
								       : err.text);
	}
	if (ask_proxy(client, &answer, -1) < 0 && check.allowed_by_review)
		host_check_record_refusal(&check,
					  "The connection was cut: approvd's proxy failed.");
	if (server >= 0)
		close(server);
	message_release(&answer);
	upstream_env_release(&upstream);
	host_check_release(&check);
}

static void serve_request(struct tcp_client *client)
{
	struct message message = { PROXY_CLIENT, .fds = { client->fd }, .fd_count = 1 };
	struct proxy_request request;
	bool asked = ask_proxy(client, &message, 2 * PROXY_TIMEOUT_MS) == 0 &&
		     tcp_client_take_request(&request, &message);

	message_release(&message);
	if (asked)
		answer_request(client, &request);
	else
		shutdown(client->proxy.socket, SHUT_WR);
}

static void forward_port(struct tcp_client *client)
{
	struct message message = { PROXY_FORWARD, .fds = { client->fd }, .fd_count = 2 };
	struct tcp_cancel cancel = { client->stop, client->proxy.socket };
	struct tcp_addresses loopback = { .count = 2 };
	struct error nobody_listens;
	int server;

	ip_address_parse(&loopback.items[0], &(struct host_port){ "127.0.0.1", client->port });
	ip_address_parse(&loopback.items[1], &(struct host_port){ "::1", client->port });
	message.fds[1] = server = tcp_connect(&loopback, client->inside, cancel, &nobody_listens);
	if (server < 0) {
		shutdown(client->proxy.socket, SHUT_WR);
		return;
	}
	ask_proxy(client, &message, -1);
	message_release(&message);
	close(server);
}

void *tcp_client_serve(void *arg)
{
	struct tcp_client *client = arg;

	(client->port ? forward_port : serve_request)(client);
	/* What the sandbox sent before the run ended still goes out, if it need not wait. */
	if (!await_proxy(client, 0, -1)) {
		shutdown(client->proxy.socket, SHUT_WR);
		poll(&(struct pollfd){ client->proxy.socket, 0, 0 }, 1, LAST_BYTES_MS);
	}
	tcp_client_free(client);
	return NULL;
}

void tcp_client_free(struct tcp_client *client)
{
	helper_disconnect(&client->proxy);
	close(client->fd);
	free(client);
}
