/* Settles whether one connection may go to its destination. Safe from any thread. */
#pragma once

#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/network/network.h"
#include "sandbox/supervisor/network/tcp_connect.h"

/* The caller sets the first four, which are borrowed, and zeroes the rest. */
struct host_check {
	const struct network_options *options;
	const struct host_port *destination;
	int client; /* accepted inside; -1 once its command has been looked for */
	int caller; /* a socket whose hanging up ends a review */

	struct command command;
	json_t *action;
	bool private_is_open;
	bool allowed_by_review; /* the audit's last word on this very connection is an allow */
	struct buf refusal;     /* what the client is told */
};

/* The first step: by the name alone, with no look-up. May wait for a review. */
MUST_CHECK bool host_check_name(struct host_check *check);
/* The second: removes the addresses that are off limits. False if that leaves none of them. */
MUST_CHECK bool host_check_addresses(struct host_check *check, struct tcp_addresses *addresses);
/* Puts approvd's own refusal into the audit, after any allow that the host has had. */
void host_check_record_refusal(struct host_check *check, const char *reason);
void host_check_release(struct host_check *check);
