#include "sandbox/proxy/gate.h"

#include "policy/rules/judge.h"
#include "sandbox/supervisor/ask/ask.h"

#include <poll.h>

#define PRIVATE_REASON                                                                            \
	"It is a loopback or private address. The user can open a local port with --allow-port, " \
	"or all such addresses with allow_local_binding."

void gate_init(struct gate *gate, const struct proxy_options *options,
	       const struct host_port *target, int client)
{
	*gate = (struct gate){
		.options = options,
		.target = target,
		.client = client,
		.action = json_pack("{sssssi}", "kind", "network", "host", target->host, "port",
				    target->port),
		.private_is_open = options->config->network.allow_local_binding,
	};
}

void gate_release(struct gate *gate)
{
	command_release(&gate->command);
	json_decref(gate->action);
	buf_release(&gate->refusal);
}

/* NULL when the process has gone. It takes a search of /proc, which a listed host is spared. */
static const struct command *command_of(struct gate *gate)
{
	struct error gone;

	if (gate->client >= 0 &&
	    commands_find_peer(gate->options->commands, gate->client, &gate->command, &gone) == 0)
		command_describe(&gate->command, gate->action);
	gate->client = -1;
	return gate->command.grants ? &gate->command : NULL;
}

static bool from_agent_itself(struct gate *gate)
{
	return command_of(gate) && gate->command.agents_own;
}

static bool refuse(struct gate *gate, const char *reason)
{
	buf_add_text(&gate->refusal, reason);
	if (!from_agent_itself(gate))
		ask_note_refusal(gate->options->ask, gate->action, command_of(gate), reason);
	return false;
}

void gate_record_refusal(struct gate *gate, const char *reason)
{
	struct ask_request request = { .action = gate->action,
				       .command = command_of(gate),
				       .forbidden = reason };
	struct verdict verdict;

	buf_add_text(&gate->refusal, reason);
	ask_review(gate->options->ask, &request, &verdict);
}

/* A tool that the agent performs itself runs in the process that also talks to its model. */
static bool is_agents_own_host(struct gate *gate)
{
	const struct proxy_options *options = gate->options;
	const struct command *command = &gate->command;

	return options->agent_hosts && domain_find(options->agent_hosts, gate->target->host) &&
	       !domain_find(&options->config->network.denied, gate->target->host) &&
	       command_of(gate) && (command->agents_own || (command->tool_call && !command->shell));
}

static bool rules_allow(const struct gate *gate)
{
	json_t *json = json_pack("{s{sssssi}}", "action", "kind", "network", "host",
				 gate->target->host, "port", gate->target->port);
	struct judgement judgement = { .decision = DECISION_DENY };
	struct record record;
	struct error err;

	if (record_init(&record, json, &err) == 0) {
		policy_judge(gate->options->policy, &record, &judgement);
		record_release(&record);
	}
	json_decref(json);
	return judgement.decision == DECISION_ALLOW;
}

static bool review(struct gate *gate, int caller)
{
	struct ask_request request = { .action = gate->action,
				       .command = command_of(gate),
				       .caller = caller };
	struct verdict verdict;

	ask_review(gate->options->ask, &request, &verdict);
	if (!verdict_allows(&verdict))
		verdict_advise(&verdict, &gate->refusal);
	return verdict_allows(&verdict);
}

static bool has_hung_up(int caller)
{
	return caller && poll(&(struct pollfd){ caller, POLLRDHUP, 0 }, 1, 0) > 0;
}

/* The lock is held through the review, so that a command's parallel connections share it. */
static bool review_once(struct gate *gate, int caller)
{
	const struct host_port *target = gate->target;
	struct grants *grants = gate->command.grants;
	enum decision answer;
	bool allowed;

	grants_lock(grants);
	answer = grants_find_host(grants, target->host, target->port);
	allowed = answer == DECISION_REVIEW ? review(gate, caller) : answer == DECISION_ALLOW;
	if (answer == DECISION_REVIEW && (allowed || !has_hung_up(caller)))
		grants_add_host(grants, target->host, target->port, allowed);
	grants_unlock(grants);
	if (answer == DECISION_DENY)
		buf_add_text(&gate->refusal,
			     "This command was refused the same host a moment ago.");
	return allowed;
}

bool gate_admits_host(struct gate *gate, int caller)
{
	const struct config_network *network = &gate->options->config->network;

	if (is_agents_own_host(gate)) {
		gate->private_is_open = true;
		return true;
	}
	if (network->mode == NETWORK_BLOCKED)
		return refuse(gate, "The network is blocked for this run.");
	if (!gate->private_is_open && target_is_private(gate->target)) {
		if (from_agent_itself(gate))
			return refuse(gate, PRIVATE_REASON);
		gate_record_refusal(gate, PRIVATE_REASON);
		return false;
	}
	if ((domain_find(&network->allowed, gate->target->host) || from_agent_itself(gate)) &&
	    rules_allow(gate))
		return true;
	if (from_agent_itself(gate))
		return refuse(gate, "It is not one of the agent's own hosts. The user can add it "
				    "with --allow-host.");
	return command_of(gate) ? review_once(gate, caller) : review(gate, caller);
}

bool gate_admits_addresses(struct gate *gate, struct addresses *addresses)
{
	size_t kept = 0;

	for (size_t i = 0; i < addresses->count; i++)
		if (gate->private_is_open || !address_is_private(&addresses->items[i]))
			addresses->items[kept++] = addresses->items[i];
	addresses->count = kept;
	if (!kept)
		gate_record_refusal(gate, PRIVATE_REASON);
	return kept;
}
