/*
 * A process that works for the supervisor, as a rule a confined one. It starts by exec at first
 * need, and again after it has failed. One that dies or hangs fails the calls that it was serving,
 * and nothing else. Safe from any thread; each call has a connection of its own.
 */
#pragma once

#include "policy/base/message.h"

enum { HELPER_TIMEOUT_S = 15 }; /* for each answer */

struct helper;
struct terminal;

/* All is borrowed, and outlives the helper. */
struct helper_options {
	const char *name; /* for the user: "inspector" */
	char *const *argv;
	char *const *env;
	/* Adds what the set-up message carries, at each start. May be NULL. */
	void (*describe)(void *arg, struct message *setup);
	void *arg;
	struct terminal *terminal; /* where a failure is told; may be NULL */
	int more_seconds;          /* that an answer may take, beyond HELPER_TIMEOUT_S */
};

struct helper_call {
	struct helper *helper;
	int socket; /* -1 when there is none */
	pid_t pid;  /* of the process at the other end */
};

MUST_CHECK struct helper *helper_new(const struct helper_options *options);
/* Kills the process, which fails the calls under way. No call may start afterwards. */
void helper_stop(struct helper *helper);
void helper_free(struct helper *helper);

/* Disconnect after a failure too. */
MUST_CHECK int helper_connect(struct helper_call *call, struct helper *helper, struct error *err);
void helper_disconnect(struct helper_call *call);
/*
 * As message_send() and message_receive(). Unless the helper itself reports the error, a failure
 * kills it, and the user is told once.
 */
MUST_CHECK int helper_send(struct helper_call *call, const struct message *message,
			   struct error *err);
MUST_CHECK int helper_receive(struct helper_call *call, struct message *message, struct error *err);
/* One call of one message, which this replaces with its answer. */
MUST_CHECK int helper_exchange(struct helper *helper, struct message *message, struct error *err);
