#include "sandbox/supervisor/network/network.h"

#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/network/credentials_protocol.h"
#include "sandbox/supervisor/network/request_check.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/resource.h>

enum {
	NETWORK_MAX_CONNECTIONS = 4096, /* more wait in the listener's queue */
	FDS_PER_CONNECTION = 5,         /* while its host is reviewed or looked up */
	FDS_OF_OTHERS = 64,
	BUSY_MS = 10,
	PING_EVERY_MS = 1000,
	PING_TIMEOUT_S = 4,
	LAST_BYTES_MS = 1000,
};

/* One accepted connection, which has a thread of its own. */
struct tcp_client {
	const struct network *network;
	const struct network_listener *listener;
	int fd;
	struct helper_call proxy, connector;
};

/* Returns once the connector is done. *proxy_goes_on is whether the proxy has yet to be. */
static int hand_to_connector(struct tcp_client *client, struct host_check *check,
			     bool *proxy_goes_on)
{
	struct message message = { CONNECTOR_CLIENT, .fds = { client->fd, client->proxy.socket },
				   .fd_count = 2 };
	struct sandbox *inside = client->listener->inside;

	for (size_t i = 2; inside && i < 4 && i == message.fd_count; i++) {
		message.fds[i] = sandbox_socket(inside, i == 2 ? AF_INET : AF_INET6,
						SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		message.fd_count += message.fds[i] >= 0;
	}
	message_add_int(&message, client->listener->port);
	message_add_int(&message, inside != NULL);
	int rc = host_check_follow(check, &client->connector, &message, proxy_goes_on);
	while (message.fd_count > 2)
		close(message.fds[--message.fd_count]);
	message_release(&message);
	return rc;
}

/* Lasts as long as the connection. Fails if a helper does. */
static int follow(struct tcp_client *client, struct host_check *check)
{
	const struct network_listener *listener = client->listener;
	struct message last = { 0 };
	bool goes_on;
	int rc = 0;

	/* Every user of the host can reach the port then. */
	if (client->network->plan->network == PLAN_NETWORK_HOST) {
		check->client = -1;
		if (commands_find_peer(client->network->commands, client->fd, &check->command,
				       ERROR_IGNORED) < 0)
			return -1;
	}
	if (listener->port && !listener->inside) {
		check->destination = (struct host_port){ "localhost", listener->port };
		check->is_forwarded = true;
		rc = host_check_find_credentials(check, ERROR_IGNORED);
	}
	if (check->is_opened)
		return request_check_serve(check, &client->proxy, &client->connector, client->fd);
	if (rc < 0 || hand_to_connector(client, check, &goes_on) < 0)
		return -1;
	if (check->is_opened)
		return request_check_serve(check, &client->proxy, &client->connector, -1);
	if (goes_on && worker_await(&client->network->worker, client->proxy.socket, POLLIN))
		rc = helper_receive(&client->proxy, &last, ERROR_IGNORED);
	message_release(&last);
	return rc;
}

/* What the sandbox sent before the run ended still goes out, if it need not wait. */
static void let_finish(const struct helper_call *call)
{
	if (call->socket >= 0 && shutdown(call->socket, SHUT_WR) == 0)
		poll(&(struct pollfd){ call->socket, 0, 0 }, 1, LAST_BYTES_MS);
}

static void tcp_client_free(struct tcp_client *client)
{
	helper_disconnect(&client->connector);
	helper_disconnect(&client->proxy);
	close(client->fd);
	free(client);
}

static void *tcp_client_serve(void *arg)
{
	struct tcp_client *client = arg;
	struct host_check check = { .network = client->network,
				    .client = client->fd,
				    .caller = client->proxy.socket };
	const bool served = follow(client, &check) == 0;

	if (!served && check.allowed_by_review)
		host_check_record_refusal(
			&check, "The connection was cut: approvd's proxy or connector failed.");
	host_check_release(&check);
	/* The connector comes first: it may yet have a socket to pass to the proxy. */
	if (served && !worker_await(&client->network->worker, client->proxy.socket, 0)) {
		let_finish(&client->connector);
		let_finish(&client->proxy);
	}
	tcp_client_free(client);
	return NULL;
}

static bool has_room(struct network *network)
{
	size_t open = worker_count_tasks(&network->worker);
	struct rlimit fds = { 0 };

	getrlimit(RLIMIT_NOFILE, &fds);
	return open == 0 ||
	       (open < NETWORK_MAX_CONNECTIONS &&
		FDS_OF_OTHERS + network->listener_count + open * FDS_PER_CONNECTION < fds.rlim_cur);
}

static bool accept_client(struct network *network, const struct network_listener *listener)
{
	int fd = has_room(network) ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
				   : -1;
	struct tcp_client *client;
	struct error err;

	if (fd < 0)
		return false;
	client = mem_alloc(sizeof(*client));
	*client = (struct tcp_client){ network, listener, fd, .connector.socket = -1 };
	if (helper_connect(&client->proxy, network->proxy, &err) == 0 &&
	    helper_connect(&client->connector, network->connector, &err) == 0 &&
	    worker_start_task(&network->worker, tcp_client_serve, client, &err) == 0)
		return true;
	if (!network->told_of_failed_start)
		terminal_say(network->terminal, "refused a connection: %s", err.text);
	network->told_of_failed_start = true;
	tcp_client_free(client);
	return false;
}

/* A helper that does not answer is killed, which ends every connection that it serves. */
static void ping(struct helper *helper)
{
	const struct timeval timeout = { .tv_sec = PING_TIMEOUT_S };
	struct message message = { .kind = PROXY_PING };
	struct helper_call call;

	if (helper_connect(&call, helper, ERROR_IGNORED) == 0 &&
	    setsockopt(call.socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    helper_send(&call, &message, ERROR_IGNORED) == 0)
		(void)!helper_receive(&call, &message, ERROR_IGNORED);
	message_release(&message);
	helper_disconnect(&call);
}

static void *accept_clients(void *arg)
{
	struct network *network = arg;
	struct pollfd fds[1 + NETWORK_MAX_LISTENERS] = { { network->worker.stop, POLLIN, 0 } };
	int64_t ping_at = 0;

	for (size_t i = 0; i < network->listener_count; i++)
		fds[1 + i] = (struct pollfd){ network->listeners[i].fd, POLLIN, 0 };
	while (!fds[0].revents) {
		bool idle = !worker_count_tasks(&network->worker);

		if (!idle && clock_steady_ms() >= ping_at) {
			ping(network->proxy);
			ping(network->connector);
			ping_at = clock_steady_ms() + PING_EVERY_MS;
		}
		poll(fds, 1 + network->listener_count, idle ? -1 : PING_EVERY_MS / 2);
		if (idle)
			ping_at = clock_steady_ms() + PING_EVERY_MS;
		for (size_t i = 0; i < network->listener_count; i++)
			if (fds[1 + i].revents && !accept_client(network, &network->listeners[i]))
				poll(fds, 1, BUSY_MS);
	}
	worker_join_tasks(&network->worker);
	return NULL;
}

int network_find_trust(const struct network *network, struct message *trust, struct error *err)
{
	trust->kind = CREDENTIALS_TRUST;
	message_add_text(trust, network->plan->cwd);
	message_add_int(trust, network->began_ms);
	return helper_exchange(network->credential_finder, trust, err);
}

int network_start(struct network *network, struct error *err)
{
	return worker_start(&network->worker, accept_clients, network, err);
}
