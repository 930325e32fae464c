/* Settles whether one connection may go to its destination. Safe from any thread. */
#pragma once

#include "sandbox/connector/connector_protocol.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/network/network.h"

/* The caller sets the first three, which are borrowed, and zeroes the rest. */
struct host_check {
	const struct network *network;
	int client; /* accepted inside; -1 once its command has been looked for */
	int caller; /* a socket whose hanging up ends a review */

	struct host_port destination;
	struct command command;
	json_t *action;
	bool private_is_open;
	bool allowed_by_review; /* the audit's last word on this very connection is an allow */
	struct buf refusal;     /* what the client is told */
};

/* Replaces the connector's question with its answer. May wait for a review. */
void host_check_answer(struct host_check *check, struct message *message);
/* Puts approvd's own refusal into the audit, after any allow that the host has had. */
void host_check_record_refusal(struct host_check *check, const char *reason);
void host_check_release(struct host_check *check);
