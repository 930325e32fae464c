#include "sandbox/supervisor/network/network.h"

#include "policy/base/program.h"
#include "policy/base/worker.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/network/host_check.h"
#include "sandbox/supervisor/terminal.h"

#include <sys/resource.h>

enum {
	NETWORK_MAX_CONNECTIONS = 4096, /* more wait in the listener's queue */
	MAX_LISTENERS = 1 + 2 * PLAN_MAX_PORTS,
	FDS_PER_CONNECTION = 5, /* while its host is reviewed or looked up */
	FDS_OF_OTHERS = 64,
	BUSY_MS = 10,
	PING_EVERY_MS = 1000,
	PING_TIMEOUT_S = 4,
	CHAINED_LOOKUP_MS = 2000, /* behind a proxy, outside names often cannot be looked up */
	LAST_BYTES_MS = 1000,
};

struct tcp_listener {
	int fd;
	int port;               /* where it leads on a loopback; 0 for the proxy's own port */
	struct sandbox *inside; /* whose loopback that is, or NULL for the host's */
};

struct network {
	struct network_options options;
	struct tcp_listener listeners[MAX_LISTENERS]; /* first the published ones, which it owns */
	size_t listener_count, published_count;
	char *proxy_argv[2];
	struct helper *proxy;
	bool told_of_failed_start;
	struct worker worker;
};

/* One accepted connection, which has a thread of its own. */
struct tcp_client {
	const struct network *network;
	const struct tcp_listener *listener;
	int fd;
	struct helper_call proxy;
	struct tcp_cancel cancel;
};

/* Waits for events on the proxy's socket, or for the time-out. False once the run ends. */
static bool await_proxy(const struct tcp_client *client, short events, int timeout_ms)
{
	struct pollfd fds[] = { { client->proxy.socket, events, 0 },
				{ client->cancel.stop, POLLIN, 0 } };

	TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), timeout_ms));
	return fds[0].revents || !fds[1].revents;
}

/* Sends the message and replaces it with the reply, or with nothing if the run ends first. */
static int ask_proxy(struct tcp_client *client, struct message *message, int timeout_ms)
{
	int rc = helper_send(&client->proxy, message, ERROR_IGNORED);

	message_release(message);
	if (rc < 0 || !await_proxy(client, POLLIN, timeout_ms))
		return rc;
	return helper_receive(&client->proxy, message, ERROR_IGNORED);
}

bool network_take_request(struct proxy_request *request, const struct message *message)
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

/*
 * The order is the promise: the name is judged, then looked up once, and what was found is used.
 * Sets *server only for PROXY_CONNECTED, and err only for PROXY_UNREACHABLE.
 */
static enum proxy_message open_server(struct host_check *check, const struct upstream *upstream,
				      struct tcp_cancel cancel, int *server, struct error *err)
{
	struct tcp_addresses addresses;

	if (!host_check_name(check))
		return PROXY_REFUSED;
	if (upstream->variable && upstream->kind == UPSTREAM_NONE) {
		error_fill(err, 0, "%s is not an http:// or socks5:// URL", upstream->variable);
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
	struct host_check check = { .options = &client->network->options,
				    .destination = &request->destination,
				    .client = client->fd,
				    .caller = client->proxy.socket };
	const struct upstream *upstream =
		destination_upstream(check.options->upstream_env, request);
	struct message answer = { 0 };
	struct error err;
	int server = -1;

	answer.kind = open_server(&check, upstream, client->cancel, &server, &err);
	if (answer.kind == PROXY_CONNECTED) {
		answer.fds[answer.fd_count++] = server;
		message_add_text(&answer, upstream->variable);
		message_add_int(&answer, upstream->kind);
		message_add_text(&answer, upstream->has_login ? buf_text(&upstream->user) : NULL);
		message_add_text(&answer, buf_text(&upstream->password));
	} else {
		message_add_text(&answer, answer.kind == PROXY_REFUSED ? buf_text(&check.refusal)
								       : err.text);
	}
	if (ask_proxy(client, &answer, -1) < 0 && check.allowed_by_review)
		host_check_record_refusal(&check,
					  "The connection was cut: approvd's proxy failed.");
	fd_close(server);
	message_release(&answer);
	host_check_release(&check);
}

static void serve_request(struct tcp_client *client)
{
	struct message message = { PROXY_CLIENT, .fds = { client->fd }, .fd_count = 1 };
	struct proxy_request request;
	bool asked = ask_proxy(client, &message, 2 * PROXY_TIMEOUT_MS) == 0 &&
		     network_take_request(&request, &message);

	message_release(&message);
	if (asked)
		answer_request(client, &request);
	else
		shutdown(client->proxy.socket, SHUT_WR);
}

static void forward_port(struct tcp_client *client)
{
	const struct tcp_listener *listener = client->listener;
	struct message message = { PROXY_FORWARD, .fd_count = 2 };
	struct tcp_addresses loopback = { .count = 2 };

	ip_address_parse(&loopback.items[0], &(struct host_port){ "127.0.0.1", listener->port });
	ip_address_parse(&loopback.items[1], &(struct host_port){ "::1", listener->port });
	int server = tcp_connect(&loopback, listener->inside, client->cancel, ERROR_IGNORED);
	if (server < 0) {
		shutdown(client->proxy.socket, SHUT_WR);
		return;
	}
	message.fds[0] = listener->inside ? server : client->fd;
	message.fds[1] = listener->inside ? client->fd : server;
	ask_proxy(client, &message, -1);
	message_release(&message);
	close(server);
}

static void tcp_client_free(struct tcp_client *client)
{
	helper_disconnect(&client->proxy);
	close(client->fd);
	free(client);
}

static void *tcp_client_serve(void *arg)
{
	struct tcp_client *client = arg;

	client->cancel = (struct tcp_cancel){ client->network->worker.stop, client->proxy.socket };
	(client->listener->port ? forward_port : serve_request)(client);
	/* What the sandbox sent before the run ended still goes out, if it need not wait. */
	if (!await_proxy(client, 0, -1)) {
		shutdown(client->proxy.socket, SHUT_WR);
		poll(&(struct pollfd){ client->proxy.socket, 0, 0 }, 1, LAST_BYTES_MS);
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

static bool accept_client(struct network *network, const struct tcp_listener *listener)
{
	int fd = has_room(network) ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
				   : -1;
	struct tcp_client *client;
	struct error err;

	if (fd < 0)
		return false;
	client = mem_alloc(sizeof(*client));
	*client = (struct tcp_client){ .network = network, .listener = listener, .fd = fd };
	if (helper_connect(&client->proxy, network->proxy, &err) == 0 &&
	    worker_start_task(&network->worker, tcp_client_serve, client, &err) == 0)
		return true;
	if (!network->told_of_failed_start)
		terminal_say(network->options.terminal, "refused a connection: %s", err.text);
	network->told_of_failed_start = true;
	tcp_client_free(client);
	return false;
}

/* A proxy that does not answer is killed, which ends every connection that it serves. */
static void ping_proxy(struct network *network)
{
	const struct timeval timeout = { .tv_sec = PING_TIMEOUT_S };
	struct message message = { .kind = PROXY_PING };
	struct helper_call call;

	if (helper_connect(&call, network->proxy, ERROR_IGNORED) == 0 &&
	    setsockopt(call.socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    helper_send(&call, &message, ERROR_IGNORED) == 0)
		(void)!helper_receive(&call, &message, ERROR_IGNORED);
	message_release(&message);
	helper_disconnect(&call);
}

static void *accept_clients(void *arg)
{
	struct network *network = arg;
	struct pollfd fds[1 + MAX_LISTENERS] = { { network->worker.stop, POLLIN, 0 } };
	int64_t ping_at = 0;

	for (size_t i = 0; i < network->listener_count; i++) {
		fcntl(network->listeners[i].fd, F_SETFL, O_NONBLOCK);
		fds[1 + i] = (struct pollfd){ network->listeners[i].fd, POLLIN, 0 };
	}
	while (!fds[0].revents) {
		bool idle = !worker_count_tasks(&network->worker);

		if (!idle && clock_steady_ms() >= ping_at) {
			ping_proxy(network);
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

static int publish(struct network *network, int port, struct error *err)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		network->listeners[network->published_count++] =
			(struct tcp_listener){ fd, port, NULL };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    sandbox_listen(fd, (uint16_t)port) < 0)
		return error_errno(err, "cannot publish port %d", port);
	return 0;
}

struct network *network_new(const struct network_options *options, struct error *err)
{
	static char *const no_environment[] = { NULL };
	const struct plan_ports *published = &options->plan->publish_ports;
	struct network *network = mem_alloc(sizeof(*network));

	network->options = *options;
	network->proxy_argv[0] = program_own(PROXY_PROGRAM);
	network->proxy = helper_new(&(struct helper_options){ .name = "proxy",
							      .argv = network->proxy_argv,
							      .env = no_environment,
							      .terminal = options->terminal });
	for (size_t i = 0; i < published->count; i++) {
		if (publish(network, published->numbers[i], err) < 0) {
			network_free(network);
			return NULL;
		}
	}
	return network;
}

int network_start(struct network *network, struct sandbox *sandbox, struct error *err)
{
	const struct plan_ports *allowed = &network->options.plan->allow_ports;
	struct tcp_listener *next = network->listeners;

	if (network->worker.started)
		return 0;
	while (next < network->listeners + network->published_count)
		next++->inside = sandbox;
	for (size_t i = 0; i < allowed->count; i++)
		*next++ = (struct tcp_listener){ .fd = sandbox->ports[i],
						 .port = allowed->numbers[i] };
	*next++ = (struct tcp_listener){ .fd = sandbox->proxy };
	network->listener_count = (size_t)(next - network->listeners);
	return worker_start(&network->worker, accept_clients, network, err);
}

void network_free(struct network *network)
{
	if (!network)
		return;
	worker_stop(&network->worker);
	helper_free(network->proxy);
	for (size_t i = 0; i < network->published_count; i++)
		close(network->listeners[i].fd);
	free(network->proxy_argv[0]);
	free(network);
}
