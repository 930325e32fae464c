#include "sandbox/cli/run/run_network.h"

#include "policy/base/program.h"
#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/proxy/proxy_protocol.h"
#include "sandbox/supervisor/helper.h"

struct run_network {
	struct network served;
	size_t published_count; /* the first listeners, which it owns */
	char *proxy_argv[2], *connector_argv[4];
	struct strlist connector_env;
};

static int publish(struct run_network *network, int port, struct error *err)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0)
		network->served.listeners[network->published_count++] =
			(struct network_listener){ fd, port, NULL };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    sandbox_listen(fd, (uint16_t)port) < 0)
		return error_errno(err, "cannot publish port %d", port);
	return 0;
}

static void describe_connector(struct run_network *network)
{
	static const char *const for_resolver[] = { "LOCALDOMAIN", "RES_OPTIONS" };

	network->connector_argv[0] = PROGRAM_SELF;
	network->connector_argv[1] = "connector";
	if (network->served.policy->config->network.allow_local_binding)
		network->connector_argv[2] = "--local-names";
	upstream_env_pass_on(&network->connector_env);
	for (size_t i = 0; i < COUNT_OF(for_resolver); i++) {
		const char *value = getenv(for_resolver[i]);

		if (value)
			strlist_take(&network->connector_env,
				     mem_printf("%s=%s", for_resolver[i], value));
	}
}

/* env may be NULL for an empty one. */
static struct helper *new_helper(const char *name, char *const *argv, char *const *env,
				 struct terminal *terminal)
{
	static char *const empty[] = { NULL };

	return helper_new(&(struct helper_options){
		.name = name, .argv = argv, .env = env ? env : empty, .terminal = terminal });
}

struct run_network *run_network_new(const struct network *options, struct error *err)
{
	const struct plan_ports *published = &options->plan->publish_ports;
	struct run_network *network = mem_alloc(sizeof(*network));

	network->served = *options;
	network->proxy_argv[0] = program_own(PROXY_PROGRAM);
	network->served.proxy = new_helper("proxy", network->proxy_argv, NULL, options->terminal);
	describe_connector(network);
	network->served.connector = new_helper("connector", network->connector_argv,
					       network->connector_env.items, options->terminal);
	for (size_t i = 0; i < published->count; i++) {
		if (publish(network, published->numbers[i], err) < 0) {
			run_network_free(network);
			return NULL;
		}
	}
	return network;
}

int run_network_start(struct run_network *network, struct sandbox *sandbox, struct error *err)
{
	struct network *served = &network->served;
	const struct plan_ports *allowed = &served->plan->allow_ports;
	struct network_listener *next = served->listeners;

	if (served->worker.started)
		return 0;
	while (next < served->listeners + network->published_count)
		next++->inside = sandbox;
	for (size_t i = 0; i < allowed->count; i++)
		*next++ = (struct network_listener){ .fd = sandbox->ports[i],
						     .port = allowed->numbers[i] };
	*next++ = (struct network_listener){ .fd = sandbox->proxy };
	served->listener_count = (size_t)(next - served->listeners);
	for (size_t i = 0; i < served->listener_count; i++)
		fcntl(served->listeners[i].fd, F_SETFL, O_NONBLOCK);
	return network_start(served, err);
}

void run_network_free(struct run_network *network)
{
	if (!network)
		return;
	worker_stop(&network->served.worker);
	helper_free(network->served.connector);
	helper_free(network->served.proxy);
	for (size_t i = 0; i < network->published_count; i++)
		close(network->served.listeners[i].fd);
	strlist_release(&network->connector_env);
	free(network->proxy_argv[0]);
	free(network);
}
