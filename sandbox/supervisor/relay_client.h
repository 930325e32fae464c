/*
 * Gives a command a pty of its own, between which and a terminal the asker carries the bytes. See
 * sandbox/asker/pty_relay.h. Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/asker_client.h"

struct relay_client {
	int inner; /* the command's side; it stays open here, so that the master never hangs up */
	int socket;
	pthread_mutex_t lock; /* for the socket */
};

/* input_review is -1, or a socket on which each input must be allowed. Both are borrowed. */
MUST_CHECK struct relay_client *relay_client_new(struct asker_client *asker, enum relay_use use,
						 int outer, int input_review, struct error *err);
/* Returns once the last output is shown, and the outer terminal has its modes back. */
void relay_client_free(struct relay_client *relay);
/* Has the asker carry out a RELAY_ order, and releases that. False if relay is NULL or gone. */
bool relay_client_send(struct relay_client *relay, struct message *order);
/* The same for an order with no value. */
void relay_client_order(struct relay_client *relay, enum asker_message kind);
