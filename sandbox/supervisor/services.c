#include "sandbox/supervisor/services.h"

#include "sandbox/agents/agent.h"
#include "sandbox/backend/backend.h"
#include "sandbox/broker/broker.h"
#include "sandbox/proxy/proxy.h"
#include "sandbox/supervisor/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/setup.h"

#include <fcntl.h>
#include <sys/socket.h>

static int socket_inside(void *arg, int family)
{
	struct services *services = arg;

	return backend_socket(services->sandbox, family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

static int make_proxy(struct services *services, struct error *err)
{
	const struct setup *setup = services->setup;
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
	return services->proxy ? 0 : -1;
}

int services_init(struct services *services, struct error *err)
{
	const struct setup *setup = services->setup;

	services->commands = commands_new(setup->agent->name);
	agent_attach(setup->agent, &(struct agent_services){ .policy = setup->policy,
							     .plan = setup->plan,
							     .ask = services->ask,
							     .commands = services->commands,
							     .words = services->words });
	services->escalation = (struct escalation_services){
		.policy = setup->policy,
		.plan = setup->plan,
		.ask = services->ask,
		.commands = services->commands,
		.terminal = services->terminal,
		.unreviewed = setup->config->mode == SANDBOX_FULL_ACCESS && !setup->plan->confined &&
			      setup->config->approval == APPROVAL_NEVER,
	};
	services->handlers[0] =
		(struct control_handler){ "escalate", escalation_handle, &services->escalation };
	if (setup->agent->name)
		services->handlers[1] = (struct control_handler){ "hook", agent_hook, setup->agent };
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

static int start_proxy(struct services *services, struct error *err)
{
	const struct plan *plan = services->setup->plan;
	const struct sandbox *sandbox = services->sandbox;

	if (sandbox->proxy >= 0 && proxy_serve(services->proxy, copy_of(sandbox->proxy), err) < 0)
		return -1;
	for (size_t i = 0; i < plan->allow_ports.count; i++)
		if (proxy_allow_port(services->proxy, copy_of(sandbox->ports[i]),
				     plan->allow_ports.numbers[i], err) < 0)
			return -1;
	for (size_t i = 0; i < plan->publish_ports.count; i++)
		if (proxy_publish(services->proxy, plan->publish_ports.numbers[i], err) < 0)
			return -1;
	return 0;
}

int services_start(struct services *services, struct error *err)
{
	const struct sandbox *sandbox = services->sandbox;

	if ((services->proxy && start_proxy(services, err) < 0) ||
	    (sandbox->listener >= 0 && start_broker(services, err) < 0))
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
