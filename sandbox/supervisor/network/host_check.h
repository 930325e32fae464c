/* Settles whether a connection, or one request on it, may go to its host. Safe from any thread. */
#pragma once

#include "sandbox/connector/connector_protocol.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/network/network.h"

/* The caller sets the first three, which are borrowed, and zeroes the rest. */
struct host_check {
	const struct network *network;
	int client; /* accepted inside; -1 once its command has been looked for */
	int caller; /* a socket whose hanging up ends a review */

	struct host_port destination;
	bool is_private;   /* as it is spelled */
	bool is_forwarded; /* a port that the user has opened on the host's loopback */
	struct command command;
	struct strlist credentials, decoys; /* the names of those bound there, and their decoys */
	bool is_opened;                     /* each request is judged, and not the connection */

	json_t *action; /* that is being settled */
	bool private_is_open;
	bool allowed_by_review; /* the audit's last word on that action is an allow */
	struct buf refusal;     /* what the client is told */
};

/* What an action asks for beyond reaching its host. Zeroed, it is a tunnel. */
struct host_use {
	bool lends;   /* the user's credential */
	bool writes;  /* so that it gets a review of its own, unless it lends nothing to a listed
			 host */
	json_t *push; /* borrowed: what PROXY_JUDGE says of one, or NULL */
};

static inline bool host_use_pushes(const struct host_use *use)
{
	return use->writes && json_object_get(use->push, "url");
}

/* Sets is_opened and the credentials for the destination. Fails if they cannot be known. */
MUST_CHECK int host_check_find_credentials(struct host_check *check, struct error *err);
/* Starts on a new action for the destination, to which the caller may add a request's fields. */
void host_check_begin(struct host_check *check);
/* Settles the action by its host's name alone: nothing has been looked up. May wait for a review.
 */
MUST_CHECK bool host_check_judge(struct host_check *check, struct host_use use);
/*
 * Sends the connector its opening, and answers it until it is done or the run ends. Fails if the
 * connector does. *last_word is the flag of CONNECTOR_DONE.
 */
MUST_CHECK int host_check_follow(struct host_check *check, struct helper_call *connector,
				 const struct message *opening, bool *last_word);
/* Puts approvd's own refusal into the audit, after any allow that the action has had. */
void host_check_record_refusal(struct host_check *check, const char *reason);
void host_check_release(struct host_check *check);
