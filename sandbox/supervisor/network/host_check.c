#include "sandbox/supervisor/network/host_check.h"

#include "policy/config/config.h"
#include "policy/rules/policy.h"
#include "sandbox/supervisor/ask/ask.h"

void host_check_release(struct host_check *check)
{
	command_release(&check->command);
	json_decref(check->action);
	buf_release(&check->refusal);
}

/* NULL when the process has gone. It takes a search of /proc, which a listed host is spared. */
static const struct command *command_of(struct host_check *check)
{
	if (check->client >= 0 && commands_find_peer(check->network->commands, check->client,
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
		ask_note_refusal(check->network->ask, check->action, check->command.turn, reason);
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
	ask_review(check->network->ask, &request, &verdict);
}

/* With no exec seen, nothing tells the agent from its commands. */
static bool is_agents_own_host(struct host_check *check)
{
	const struct network *network = check->network;
	const struct command *command = &check->command;

	return domain_find(network->agent_hosts, check->destination.host) &&
	       !domain_find(&network->policy->config->network.denied, check->destination.host) &&
	       (!network->plan->trap_execs || (command_of(check) && command->image->of_agent));
}

static bool review(void *arg)
{
	struct host_check *check = arg;
	struct ask_request request = { .action = check->action,
				       .command = command_of(check),
				       .advice = &check->refusal,
				       .caller = &check->caller };
	struct verdict verdict;

	/* The proxy has failed. One refusal for each waiting connection could end the run. */
	if (poll(&(struct pollfd){ check->caller, 0, 0 }, 1, 0) > 0)
		return false;
	ask_review(check->network->ask, &request, &verdict);
	check->allowed_by_review = verdict_allows(&verdict);
	return check->allowed_by_review;
}

static bool review_once(struct host_check *check)
{
	const struct host_port *destination = &check->destination;
	struct grant_review once = { destination->host, review, check, .caller = &check->caller };
	const bool allowed = grants_settle_host(check->command.grants, destination->host,
						destination->port, &once);

	if (!allowed && !once.asked)
		buf_add_text(&check->refusal,
			     "This command was refused the same host a moment ago.");
	return allowed;
}

/* By the name alone: nothing has been looked up yet. */
static bool judge(struct host_check *check, bool is_private)
{
	const struct config_network *settings = &check->network->policy->config->network;

	check->action = json_pack("{sssssi}", "kind", "network", "host", check->destination.host,
				  "port", check->destination.port);
	check->private_is_open = settings->allow_local_binding;
	if (is_agents_own_host(check)) {
		const struct image *image = check->command.image;

		/* Or any command could send what it likes there, by way of an agent. */
		if (!image || !image->agent->nested) {
			check->private_is_open = true;
			return true;
		}
		check->command.agents_own = false;
	}
	if (settings->mode == NETWORK_BLOCKED)
		return refuse(check, "The network is blocked for this run.");
	if (!check->private_is_open && is_private) {
		if (from_agent_itself(check))
			return refuse(check, CONNECTOR_PRIVATE_REASON);
		host_check_record_refusal(check, CONNECTOR_PRIVATE_REASON);
		return false;
	}
	/* A rule's allow for any other host is left to the reviewer, which records it. */
	if ((domain_find(&settings->allowed, check->destination.host) ||
	     from_agent_itself(check)) &&
	    policy_decide_host(check->network->policy, check->destination.host) == DECISION_ALLOW)
		return true;
	if (from_agent_itself(check))
		return refuse(check, "It is not one of the agent's own hosts. The user can add it "
				     "with --allow-host.");
	return command_of(check) ? review_once(check) : review(check);
}

/* The connector may have been taken over, so it gets one host judged, and only a well-formed one.
 */
void host_check_answer(struct host_check *check, struct message *message)
{
	const char *text = message_take_text(message);
	bool allowed = false;

	if (text && message->kind == CONNECTOR_RECORD && check->action) {
		host_check_record_refusal(check, text);
	} else if (text && message->kind == CONNECTOR_JUDGE && !check->action) {
		check->destination.port = (int)message_take_int(message, 1, UINT16_MAX);
		const bool is_private = message_take_flag(message);
		allowed = message_check(message, ERROR_IGNORED) == 0 &&
			  domain_normalize(text, check->destination.host, ERROR_IGNORED) == 0 &&
			  judge(check, is_private);
	}
	message_release(message);
	message->kind = allowed ? CONNECTOR_ALLOWED : CONNECTOR_REFUSED;
	if (allowed)
		message_add_int(message, check->private_is_open);
	else
		message_add_text(message, buf_text(&check->refusal));
}
