#include "sandbox/cli/run/services.h"

#include "sandbox/agents/agent.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/run/run_setup.h"
#include "sandbox/plan/command_env.h"
#include "sandbox/proxy/proxy.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/command.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum { WANTED_DESCRIPTORS = 16384 };

static int socket_inside(void *arg, int family)
{
	struct sandbox *sandbox = ((struct services *)arg)->sandbox;

	return sandbox ? sandbox_socket(sandbox, family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
}

static int make_proxy(struct services *services, struct error *err)
{
	const struct run_setup *setup = services->setup;
	const struct plan_ports *published = &setup->plan->publish_ports;
	struct proxy_options options = {
		.config = setup->config,
		.policy = setup->policy,
		.ask = services->ask,
		.commands = services->commands,
		.agent_hosts = &setup->agent->hosts,
		.socket_inside = socket_inside,
		.arg = services,
	};

	services->proxy = proxy_new(&options, err);
	if (!services->proxy)
		return -1;
	for (size_t i = 0; i < published->count; i++)
		if (proxy_publish(services->proxy, published->numbers[i], err) < 0)
			return -1;
	return 0;
}

int services_init(struct services *services, struct error *err)
{
	const struct run_setup *setup = services->setup;

	services->commands = commands_new(setup->agent->name);
	agent_attach(setup->agent, &(struct agent_services){ .policy = setup->policy,
							     .plan = setup->plan,
							     .ask = services->ask,
							     .commands = services->commands,
							     .user_input = services->user_input });
	services->escalation = (struct escalation_services){
		.config = setup->config,
		.plan = setup->plan,
		.ask = services->ask,
		.commands = services->commands,
		.terminal = services->terminal,
		.unreviewed = setup->config->mode == SANDBOX_FULL_ACCESS &&
			      !setup->plan->confined && setup->config->approval == APPROVAL_NEVER,
	};
	services->handlers[0] =
		(struct control_handler){ "escalate", escalation_handle, &services->escalation };
	if (setup->agent->name)
		services->handlers[1] =
			(struct control_handler){ "hook", agent_hook, setup->agent };
	return setup->plan->network == PLAN_NETWORK_HOST ? 0 : make_proxy(services, err);
}

static int start_broker(struct services *services, struct error *err)
{
	struct broker_options options = {
		.sandbox = services->sandbox,
		.plan = services->setup->plan,
		.commands = services->commands,
		.ask = services->setup->asking == ASK_NOBODY ? NULL : services->ask,
		.on_denial = services->log_denials ? ask_log_denial : NULL,
		.arg = services->ask,
	};

	services->broker = broker_start(&options, err);
	return services->broker ? 0 : -1;
}

/* The proxy takes what it is given, and the sandbox closes its own. */
static int copy_of(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static int relay_ports(struct services *services, struct error *err)
{
	const struct plan *plan = services->setup->plan;
	const struct sandbox *sandbox = services->sandbox;

	for (size_t i = 0; i < plan->allow_ports.count; i++)
		if (proxy_allow_port(services->proxy, copy_of(sandbox->ports[i]),
				     plan->allow_ports.numbers[i], err) < 0)
			return -1;
	return 0;
}

/* After the launch, so that the command keeps the user's limit. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= WANTED_DESCRIPTORS)
		return;
	limit.rlim_cur = limit.rlim_max < WANTED_DESCRIPTORS ? limit.rlim_max : WANTED_DESCRIPTORS;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void name_main(const struct services *services)
{
	struct strlist env = STRLIST_INIT;

	command_env_build(&env, services->setup->plan, services->setup->env.items,
			  services->sandbox->control_name);
	commands_set_main(services->commands, services->sandbox->command, env.items);
	strlist_release(&env);
}

int services_start(struct services *services, struct error *err)
{
	name_main(services);
	raise_descriptor_limit();
	if (services->proxy && relay_ports(services, err) < 0)
		return -1;
	return services->sandbox->listener >= 0 ? start_broker(services, err) : 0;
}

int services_listen(struct services *services, struct error *err)
{
	const struct sandbox *sandbox = services->sandbox;

	if (sandbox->proxy >= 0 && proxy_serve(services->proxy, copy_of(sandbox->proxy), err) < 0)
		return -1;
	services->control = control_start(sandbox->control, sandbox->init, services->handlers, err);
	return services->control ? 0 : -1;
}

void services_release(struct services *services)
{
	control_free(services->control);
	broker_free(services->broker);
	proxy_free(services->proxy);
	commands_free(services->commands);
}
