#include "sandbox/cli/run/services.h"

#include "policy/config/config.h"
#include "sandbox/agents/agent.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/run/run_setup.h"
#include "sandbox/plan/command_env.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/broker/broker.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/network/network.h"

#include <sys/resource.h>

enum { WANTED_DESCRIPTORS = 24576 };

static int make_network(struct services *services, struct error *err)
{
	struct network_options options = {
		.policy = services->setup->policy,
		.plan = services->setup->plan,
		.ask = services->ask,
		.commands = services->commands,
		.terminal = services->terminal,
		.agent_hosts = &services->setup->agent->hosts,
		.agent_hosts_for_all = !services->setup->agent->name,
	};

	services->network = network_new(&options, err);
	return services->network ? 0 : -1;
}

int services_init(struct services *services, struct error *err)
{
	const struct run_setup *setup = services->setup;

	services->commands = commands_new(setup->agent->name);
	services->hook = (struct hook_service){ services->inspector, services->ask,
						services->commands, services->user_input };
	services->escalation = (struct escalation_service){
		.inspector = services->inspector,
		.plan = setup->plan,
		.ask = services->ask,
		.commands = services->commands,
		.terminal = services->terminal,
		.unreviewed = setup->config->mode == SANDBOX_FULL_ACCESS &&
			      !setup->plan->confined && setup->config->approval == APPROVAL_NEVER,
	};
	services->handlers[0] = (struct control_handler){ CONTROL_ESCALATE, escalation_handle,
							  &services->escalation };
	if (setup->agent->name)
		services->handlers[1] = (struct control_handler){ CONTROL_HOOK, hook_service_handle,
								  &services->hook };
	return setup->plan->network == PLAN_NETWORK_HOST ? 0 : make_network(services, err);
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
	const struct plan *plan = services->setup->plan;

	name_main(services);
	raise_descriptor_limit();
	if (services->network && (plan->allow_ports.count || plan->publish_ports.count) &&
	    network_start(services->network, services->sandbox, err) < 0)
		return -1;
	return services->sandbox->listener >= 0 ? start_broker(services, err) : 0;
}

int services_listen(struct services *services, struct error *err)
{
	const struct sandbox *sandbox = services->sandbox;

	if (services->network && network_start(services->network, services->sandbox, err) < 0)
		return -1;
	services->control = control_start(sandbox->control, sandbox->init, services->handlers, err);
	return services->control ? 0 : -1;
}

void services_release(struct services *services)
{
	control_free(services->control);
	broker_free(services->broker);
	network_free(services->network);
	commands_free(services->commands);
}
