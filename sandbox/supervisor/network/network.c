#include "sandbox/supervisor/network/network.h"

#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/network/host_check.h"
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

static int hand_to_connector(struct tcp_client *client)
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
	int rc = helper_send(&client->connector, &message, ERROR_IGNORED);
	while (message.fd_count > 2)
		close(message.fds[--message.fd_count]);
	message_release(&message);
	return rc;
}

/* Answers the connector until it is done, and then waits for the proxy. False if either fails. */
static bool follow(struct tcp_client *client, struct host_check *check, struct message *message)
{
	const struct worker *worker = &client->network->worker;

	while (worker_await(worker, client->connector.socket, POLLIN)) {
		if (helper_receive(&client->connector, message, ERROR_IGNORED) < 0)
			return false;
		if (message->kind == CONNECTOR_DONE) {
			helper_disconnect(&client->connector);
			return !message_take_flag(message) ||
			       !worker_await(worker, client->proxy.socket, POLLIN) ||
			       helper_receive(&client->proxy, message, ERROR_IGNORED) == 0;
		}
		host_check_answer(check, message);
		if (helper_send(&client->connector, message, ERROR_IGNORED) < 0)
			return false;
	}
	return true;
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
	struct message message = { 0 };
	const bool served = hand_to_connector(client) == 0 && follow(client, &check, &message);

	if (!served && check.allowed_by_review)
		host_check_record_refusal(
			&check, "The connection was cut: approvd's proxy or connector failed.");
	message_release(&message);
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

int network_start(struct network *network, struct error *err)
{
	return worker_start(&network->worker, accept_clients, network, err);
}
