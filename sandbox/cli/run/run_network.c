#include "sandbox/cli/run/run_network.h"

#include "policy/base/program.h"
#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/credentials/credential_finder.h"
#include "sandbox/cli/run/ca_files.h"
#include "sandbox/cli/run/run.h"
#include "sandbox/proxy/proxy_protocol.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/network/credentials_protocol.h"
#include "sandbox/supervisor/terminal.h"

#include <netinet/in.h>

struct run_network {
	struct network served;
	size_t published_count; /* the first listeners, which it owns */
	int git_listener;       /* with the host's network; or -1 */
	char *proxy_argv[2], *connector_argv[4];
	struct strlist connector_env;
	char ca_seed[2 * PROXY_SEED_BYTES + 1];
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

static int listen_for_git(struct run_network *network, struct plan *plan, struct error *err)
{
	const int fd = network->git_listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { 0 };

	if (fd < 0 || sandbox_listen(fd, 0) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) < 0)
		return error_errno(err, "cannot listen on the loopback for git");
	plan->git_proxy_port = ntohs(address.sin_port);
	return 0;
}

static void describe_connector(struct run_network *network)
{
	static const char *const for_resolver[] = { "LOCALDOMAIN", "RES_OPTIONS" };

	network->connector_argv[0] = PROGRAM_SELF;
	network->connector_argv[1] = "connector";
	if (network->served.policy->config->network.allow_local_binding ||
	    network->git_listener >= 0)
		network->connector_argv[2] = "--local-names";
	upstream_env_pass_on(&network->connector_env);
	for (size_t i = 0; i < COUNT_OF(for_resolver); i++) {
		const char *value = getenv(for_resolver[i]);

		if (value)
			strlist_take(&network->connector_env,
				     mem_printf("%s=%s", for_resolver[i], value));
	}
}

static void describe_to_proxy(void *network, struct message *setup)
{
	message_add_text(setup, ((struct run_network *)network)->ca_seed);
}

static void add_helpers(struct run_network *network, const struct run_setup *setup)
{
	static char *const empty[] = { NULL };
	struct network *served = &network->served;

	hash_random(network->ca_seed, sizeof(network->ca_seed));
	network->proxy_argv[0] = program_own(PROXY_PROGRAM);
	served->proxy = helper_new(&(struct helper_options){ "proxy", network->proxy_argv, empty,
							     describe_to_proxy, network,
							     .terminal = served->terminal });
	describe_connector(network);
	served->connector = helper_new(&(struct helper_options){
		"connector", network->connector_argv,
		network->connector_env.items ? network->connector_env.items : empty,
		.terminal = served->terminal });
	served->credential_finder = credential_finder_new(setup, served->terminal);
}

struct run_network *run_network_new(const struct network *options, const struct run_setup *setup,
				    struct error *err)
{
	const struct plan_ports *published = &options->plan->publish_ports;
	struct run_network *network = mem_alloc(sizeof(*network));

	network->served = *options;
	network->served.began_ms = clock_wall_ms();
	network->git_listener = -1;
	if (setup->plan->network == PLAN_NETWORK_HOST &&
	    listen_for_git(network, setup->plan, err) < 0) {
		fd_close(network->git_listener);
		free(network);
		return NULL;
	}
	add_helpers(network, setup);
	for (size_t i = 0; i < published->count; i++) {
		if (publish(network, published->numbers[i], err) < 0) {
			run_network_free(network);
			return NULL;
		}
	}
	return network;
}

int run_network_listener(const struct run_network *network, const struct sandbox *sandbox)
{
	return network && network->git_listener >= 0 ? network->git_listener : sandbox->proxy;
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
	*next++ = (struct network_listener){ .fd = run_network_listener(network, sandbox) };
	served->listener_count = (size_t)(next - served->listeners);
	for (size_t i = 0; i < served->listener_count; i++)
		fcntl(served->listeners[i].fd, F_SETFL, O_NONBLOCK);
	return network_start(served, err);
}

void run_network_fill(struct run_network *network, struct ca_files *files)
{
	struct message trust = { 0 }, own = { .kind = PROXY_CERTIFICATE };
	struct error err;

	if (network_find_trust(&network->served, &trust, &err) < 0 ||
	    helper_exchange(network->served.proxy, &own, &err) < 0 ||
	    ca_files_fill(files, trust.fds[TRUST_INSIDE], trust.fds[TRUST_ADDED],
			  message_take_text(&own), &err) < 0)
		terminal_say(network->served.terminal, "no certificate will be trusted inside: %s",
			     err.text);
	ca_files_let_go(files);
	message_release(&trust);
	message_release(&own);
}

void run_network_make_ca_files(struct run_network *network, struct ca_files *files)
{
	struct error err;

	if (ca_files_make(files, &err) < 0) {
		terminal_say(NULL, "no certificate will be trusted inside: %s", err.text);
		ca_files_let_go(files);
	} else if (!ca_files_lease(files)) {
		run_network_fill(network, files);
	}
}

const struct network *run_network_served(const struct run_network *network)
{
	return network ? &network->served : NULL;
}

void run_network_free(struct run_network *network)
{
	if (!network)
		return;
	worker_stop(&network->served.worker);
	helper_free(network->served.credential_finder);
	helper_free(network->served.connector);
	helper_free(network->served.proxy);
	for (size_t i = 0; i < network->published_count; i++)
		close(network->served.listeners[i].fd);
	fd_close(network->git_listener);
	strlist_release(&network->connector_env);
	free(network->proxy_argv[0]);
	free(network);
}
