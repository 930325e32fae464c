#include "sandbox/supervisor/network/host_check.h"

#include "policy/config/config.h"
#include "policy/known/git.h"
#include "policy/rules/policy.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/network/credentials_protocol.h"
#include "sandbox/supervisor/network/push_check.h"

void host_check_release(struct host_check *check)
{
	command_release(&check->command);
	strlist_release(&check->credentials);
	strlist_release(&check->decoys);
	json_decref(check->action);
	buf_release(&check->refusal);
}

/* NULL when the process has gone. */
static const struct command *command_of(struct host_check *check)
{
	if (check->client >= 0)
		(void)!commands_find_peer(check->network->commands, check->client, &check->command,
					  ERROR_IGNORED);
	check->client = -1;
	return check->command.grants ? &check->command : NULL;
}

/* Any of git's connections may carry a push. */
int host_check_find_credentials(struct host_check *check, struct error *err)
{
	const struct host_port *destination = &check->destination;
	const bool is_git = command_of(check) && git_is_http_client(check->command.image->runner);
	struct message message = { .kind = CREDENTIALS_FIND };

	message_add_text(&message, destination->host);
	message_add_int(&message, destination->port);
	message_add_int(&message, is_git);
	int rc = helper_exchange(check->network->credential_finder, &message, err);
	message_take_texts(&message, &check->credentials);
	message_take_texts(&message, &check->decoys);
	if (rc == 0 && check->credentials.count != check->decoys.count)
		rc = error_set(err, "the credential finder's answer cannot be right");
	message_release(&message);
	check->is_opened =
		rc == 0 && (is_git || check->decoys.count ||
			    domain_find(&check->network->policy->config->network.read_only,
					destination->host));
	return rc;
}

void host_check_begin(struct host_check *check)
{
	json_decref(check->action);
	check->action = json_pack("{sssssi}", "kind", "network", "host", check->destination.host,
				  "port", check->destination.port);
	if (command_of(check))
		command_describe(&check->command, check->action);
	check->allowed_by_review = false;
	buf_release(&check->refusal);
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

	return (check->is_forwarded
			? plan_ports_has(network->agent_ports, check->destination.port)
			: domain_find(network->agent_hosts, check->destination.host) != NULL) &&
	       !domain_find(&network->policy->config->network.denied, check->destination.host) &&
	       (!network->plan->trap_execs || (command_of(check) && command->image->of_agent));
}

/*
 * A nested agent does not, or any command could send what it likes by way of one. An MCP server
 * does, but not to write with another credential that is bound there, such as a forge's.
 */
static bool speaks_for_agent(const struct host_check *check, struct host_use use)
{
	const struct image *image = check->command.image;

	return !image->agent->nested &&
	       (!use.lends || !use.writes || image_is_agent_itself(image) ||
		text_is(jsonx_get_text(check->action, "credential"), image->agent->name));
}

/* An allow for a read is one for all reads of the host, with each credential that is bound there.
 */
static json_t *list_reads(const struct host_check *check)
{
	json_t *reads = json_array();

	for (size_t i = 0; jsonx_get_flag(check->action, "read") && i < check->credentials.count;
	     i++)
		json_array_append_new(reads,
				      json_pack("{sssisbss}", "host", check->destination.host,
						"port", check->destination.port, "read", true,
						"credential", check->credentials.items[i]));
	return reads;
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
	json_t *reads = list_reads(check);
	request.grants = reads;
	ask_review(check->network->ask, &request, &verdict);
	json_decref(reads);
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

bool host_check_judge(struct host_check *check, struct host_use use)
{
	const struct network *network = check->network;
	const struct config_network *settings = &network->policy->config->network;
	const char *host = check->destination.host;
	const bool is_open = settings->mode == NETWORK_OPEN;

	check->private_is_open = is_open || settings->allow_local_binding || check->is_forwarded;
	if (use.writes && domain_find(&settings->read_only, host)) {
		host_check_record_refusal(check, "read_only_hosts limits this host to reads.");
		return false;
	}
	if (host_use_pushes(&use)) {
		json_object_set(check->action, "push", use.push);
		check->command.agents_own = false;
	} else if (is_agents_own_host(check)) {
		if (!network->plan->trap_execs || speaks_for_agent(check, use)) {
			check->private_is_open = true;
			return true;
		}
		check->command.agents_own = false;
	}
	const bool is_quiet = from_agent_itself(check);
	if (settings->mode == NETWORK_BLOCKED && !check->is_forwarded)
		return refuse(check, "The network is blocked for this run.");
	if (!check->private_is_open && check->is_private) {
		if (is_quiet)
			return refuse(check, CONNECTOR_PRIVATE_REASON);
		host_check_record_refusal(check, CONNECTOR_PRIVATE_REASON);
		return false;
	}
	/* A rule's allow for any other host is left to the reviewer, which records it. */
	const bool is_listed =
		check->is_forwarded ||
		(is_open && policy_decide_host(network->policy, host) != DECISION_DENY) ||
		((is_quiet || domain_find(&settings->allowed, host)) &&
		 policy_decide_host(network->policy, host) == DECISION_ALLOW);
	if (is_listed && !host_use_pushes(&use) && !(use.lends && use.writes))
		return true;
	if (is_quiet && !is_listed)
		return refuse(check, "It is not one of the agent's own hosts. The user can add it "
				     "with --allow-host.");
	const enum decision decision = use.push ? push_check_settle(check, &use) : DECISION_REVIEW;
	if (decision != DECISION_REVIEW)
		return decision == DECISION_ALLOW;
	return command_of(check) && !use.writes ? review_once(check) : review(check);
}

static enum connector_message settle_connection(struct host_check *check)
{
	struct error err;

	host_check_begin(check);
	if (host_check_find_credentials(check, &err) < 0) {
		host_check_record_refusal(check, err.text);
		return CONNECTOR_REFUSED;
	}
	if (check->is_opened)
		return CONNECTOR_OPENED;
	return host_check_judge(check, (struct host_use){ 0 }) ? CONNECTOR_ALLOWED
							       : CONNECTOR_REFUSED;
}

/* The connector may have been taken over, so it gets one host judged, and only a well-formed one.
 */
static void answer(struct host_check *check, struct message *message)
{
	const char *text = message_take_text(message);
	enum connector_message kind = CONNECTOR_REFUSED;

	if (text && message->kind == CONNECTOR_RECORD && check->action) {
		host_check_record_refusal(check, text);
	} else if (text && message->kind == CONNECTOR_JUDGE && !check->action &&
		   !check->is_forwarded) {
		check->destination.port = (int)message_take_int(message, 1, UINT16_MAX);
		check->is_private = message_take_flag(message);
		if (message_check(message, ERROR_IGNORED) == 0 &&
		    domain_normalize(text, check->destination.host, ERROR_IGNORED) == 0)
			kind = settle_connection(check);
	}
	message_release(message);
	message->kind = kind;
	if (kind == CONNECTOR_ALLOWED)
		message_add_int(message, check->private_is_open);
	else
		message_add_text(message, buf_text(&check->refusal));
}

int host_check_follow(struct host_check *check, struct helper_call *connector,
		      const struct message *opening, bool *last_word)
{
	struct message message = { 0 };
	int rc = helper_send(connector, opening, ERROR_IGNORED);

	*last_word = false;
	while (rc == 0 && worker_await(&check->network->worker, connector->socket, POLLIN) &&
	       (rc = helper_receive(connector, &message, ERROR_IGNORED)) == 0) {
		if (message.kind == CONNECTOR_DONE) {
			*last_word = message_take_flag(&message);
			helper_disconnect(connector);
			break;
		}
		answer(check, &message);
		rc = helper_send(connector, &message, ERROR_IGNORED);
	}
	message_release(&message);
	return rc;
}
