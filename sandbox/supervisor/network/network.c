#include "sandbox/supervisor/network/network.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/program.h"
#include "policy/base/worker.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/proxy/proxy_protocol.h"
#include "sandbox/supervisor/network/ip_address.h"
#include "sandbox/supervisor/network/tcp_client.h"
#include "sandbox/supervisor/terminal/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	NETWORK_MAX_CONNECTIONS = 4096, /* more wait in the listener's queue */
	MAX_LISTENERS = 1 + 2 * PLAN_MAX_PORTS,
	FDS_PER_CONNECTION = 5, /* while its host is reviewed or looked up */
	FDS_OF_OTHERS = 64,
	BUSY_MS = 10,
	PING_EVERY_MS = 1000,
	PING_TIMEOUT_S = 4,
};

struct listener {
	int fd;
	int port;               /* where it leads on a loopback; 0 for the proxy's own port */
	struct sandbox *inside; /* whose loopback that is, or NULL for the host's */
};

struct network {
	struct network_options options;
	struct listener listeners[MAX_LISTENERS]; /* first the published ones, which it owns */
	size_t listener_count, published_count;
	char *proxy_argv[2];
	struct helper *proxy;
	bool told_of_failed_start;
	struct worker worker;
};

static bool has_room(struct network *network)
{
	size_t open = worker_count_tasks(&network->worker);
	struct rlimit fds = { 0 };

	getrlimit(RLIMIT_NOFILE, &fds);
	return open == 0 ||
	       (open < NETWORK_MAX_CONNECTIONS &&
		FDS_OF_OTHERS + network->listener_count + open * FDS_PER_CONNECTION < fds.rlim_cur);
}

static bool accept_client(struct network *network, const struct listener *listener)
{
	int fd = has_room(network) ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
				   : -1;
	struct tcp_client *client;
	struct error err;

	if (fd < 0)
		return false;
	client = mem_alloc(sizeof(*client));
	*client = (struct tcp_client){ .options = &network->options,
				       .fd = fd,
				       .stop = network->worker.stop,
				       .port = listener->port,
				       .inside = listener->inside };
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
	struct error told;

	if (helper_connect(&call, network->proxy, &told) == 0 &&
	    setsockopt(call.socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
	    helper_send(&call, &message, &told) == 0)
		(void)!helper_receive(&call, &message, &told);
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
	union ip_address loopback;

	ip_address_parse(&loopback, &(struct host_port){ "127.0.0.1", port });
	if (fd >= 0)
		network->listeners[network->published_count++] =
			(struct listener){ fd, port, NULL };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &loopback.any, sizeof(loopback)) < 0 || listen(fd, SOMAXCONN) < 0)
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
	struct listener *next = network->listeners;

	if (network->worker.started)
		return 0;
	while (next < network->listeners + network->published_count)
		next++->inside = sandbox;
	for (size_t i = 0; i < allowed->count; i++)
		*next++ = (struct listener){ .fd = sandbox->ports[i], .port = allowed->numbers[i] };
	*next++ = (struct listener){ .fd = sandbox->proxy };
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
