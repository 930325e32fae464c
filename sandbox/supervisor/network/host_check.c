#include "sandbox/supervisor/network/host_check.h"

#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "sandbox/plan/plan.h"
#include "sandbox/supervisor/ask/ask.h"

#define PRIVATE_REASON                                                                            \
	"It is a loopback or private address. The user can open a local port with --allow-port, " \
	"or all such addresses with allow_local_binding."

void host_check_release(struct host_check *check)
{
	command_release(&check->command);
	json_decref(check->action);
	buf_release(&check->refusal);
}

/* NULL when the process has gone. It takes a search of /proc, which a listed host is spared. */
static const struct command *command_of(struct host_check *check)
{
	if (check->client >= 0 && commands_find_peer(check->options->commands, check->client,
						     &check->command, ERROR_IGNORED) == 0)
		command_describe(&check->command, check->action);
	check->client = -1;
	return check->command.grants ? &check->command : NULL;
}

static bool from_agent_itself(struct host_check *check)
{
	return command_of(check) && check->command.agents_own;
}

static bool refuse(struct host_check *check, const char *reason)
{
	buf_add_text(&check->refusal, reason);
	if (!from_agent_itself(check))
		ask_note_refusal(check->options->ask, check->action, check->command.turn, reason);
	return false;
}

void host_check_record_refusal(struct host_check *check, const char *reason)
{
	struct ask_request request = { .action = check->action,
				       .command = command_of(check),
				       .forbidden = reason };
	struct verdict verdict;

	buf_add_text(&check->refusal, reason);
	check->allowed_by_review = false;
	ask_review(check->options->ask, &request, &verdict);
}

/* With no exec seen, nothing tells the agent from its commands. */
static bool is_agents_own_host(struct host_check *check)
{
	const struct network_options *options = check->options;
	const struct command *command = &check->command;

	return domain_find(options->agent_hosts, check->destination->host) &&
	       !domain_find(&options->policy->config->network.denied, check->destination->host) &&
	       (!options->plan->trap_execs || (command_of(check) && command->image->of_agent));
}

static bool review(struct host_check *check, int caller)
{
	struct ask_request request = { .action = check->action,
				       .command = command_of(check),
				       .advice = &check->refusal,
				       .caller = &caller };
	struct verdict verdict;

	/* The proxy has failed. One refusal for each waiting connection could end the run. */
	if (poll(&(struct pollfd){ caller, 0, 0 }, 1, 0) > 0)
		return false;
	ask_review(check->options->ask, &request, &verdict);
	check->allowed_by_review = verdict_allows(&verdict);
	return check->allowed_by_review;
}

static bool has_hung_up(int caller)
{
	return poll(&(struct pollfd){ caller, POLLRDHUP, 0 }, 1, 0) > 0;
}

static bool review_once(struct host_check *check, int caller)
{
	const struct host_port *destination = check->destination;
	struct grants *grants = check->command.grants;
	enum decision answer;

	grants_lock(grants);
	do
		answer = grants_find_host(grants, destination->host, destination->port);
	while (answer == DECISION_REVIEW && !grants_begin_review(grants, destination->host));
	bool allowed = answer == DECISION_ALLOW;
	if (answer == DECISION_REVIEW) {
		allowed = review(check, caller);
		grants_end_review(grants, destination->host);
		if (allowed || !has_hung_up(caller))
			grants_add_host(grants, destination->host, destination->port, allowed);
	}
	grants_unlock(grants);
	if (answer == DECISION_DENY)
		buf_add_text(&check->refusal,
			     "This command was refused the same host a moment ago.");
	return allowed;
}

bool host_check_name(struct host_check *check)
{
	const struct config_network *network = &check->options->policy->config->network;

	check->action = json_pack("{sssssi}", "kind", "network", "host", check->destination->host,
				  "port", check->destination->port);
	check->private_is_open = network->allow_local_binding;
	if (is_agents_own_host(check)) {
		const struct image *image = check->command.image;

		/* Or any command could send what it likes there, by way of an agent. */
		if (!image || !image->agent->nested) {
			check->private_is_open = true;
			return true;
		}
		check->command.agents_own = false;
	}
	if (network->mode == NETWORK_BLOCKED)
		return refuse(check, "The network is blocked for this run.");
	if (!check->private_is_open && ip_host_is_private(check->destination)) {
		if (from_agent_itself(check))
			return refuse(check, PRIVATE_REASON);
		host_check_record_refusal(check, PRIVATE_REASON);
		return false;
	}
	/* A rule's allow for any other host is left to the reviewer, which records it. */
	if ((domain_find(&network->allowed, check->destination->host) ||
	     from_agent_itself(check)) &&
	    policy_decide_host(check->options->policy, check->destination->host) == DECISION_ALLOW)
		return true;
	if (from_agent_itself(check))
		return refuse(check, "It is not one of the agent's own hosts. The user can add it "
				     "with --allow-host.");
	return command_of(check) ? review_once(check, check->caller) : review(check, check->caller);
}

bool host_check_addresses(struct host_check *check, struct tcp_addresses *addresses)
{
	size_t kept = 0;

	for (size_t i = 0; i < addresses->count; i++)
		if (check->private_is_open || !ip_address_is_private(&addresses->items[i]))
			addresses->items[kept++] = addresses->items[i];
	addresses->count = kept;
	if (!kept)
		host_check_record_refusal(check, PRIVATE_REASON);
	return kept;
}
