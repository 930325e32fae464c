/* Settles whether one connection may go to its target. Safe from any thread. */
#pragma once

#include "sandbox/proxy/dial.h"
#include "sandbox/proxy/proxy.h"
#include "sandbox/supervisor/command.h"

struct gate {
	const struct proxy_options *options;
	const struct host_port *target;
	int client; /* -1 once command has been looked for */
	struct command command;
	json_t *action;
	bool private_is_open;
	struct buf refusal; /* what the client is told */
};

/* client is the connection that was accepted inside. */
void gate_init(struct gate *gate, const struct proxy_options *options,
	       const struct host_port *target, int client);
void gate_release(struct gate *gate);
/* By the name alone, with no look-up. May wait for a review, which ends if caller, or 0, hangs up.
 */
MUST_CHECK bool gate_admits_host(struct gate *gate, int caller);
/* Removes the addresses that are off limits. False if that leaves none of them. */
MUST_CHECK bool gate_admits_addresses(struct gate *gate, struct addresses *addresses);
/* Puts approvd's own refusal into the audit, after any allow that the host has had. */
void gate_record_refusal(struct gate *gate, const char *reason);
