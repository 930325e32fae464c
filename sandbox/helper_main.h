/* The life of a confined helper process: the other end of sandbox/supervisor/helper.h. */
#pragma once

#include "policy/base/confine.h"
#include "policy/base/message.h"

/* The messages on the socket that a helper has as its stdin. */
enum helper_message {
	HELPER_SETUP = 1, /* whatever this helper needs to know */
	HELPER_READY,
	HELPER_CONNECTION, /* one descriptor */
};

struct helper_program {
	/* Reads the set-up and confines the process, which has no other thread yet. */
	int (*set_up)(void *arg, struct message *setup, struct error *err);
	/* Serves one connection of the supervisor's, on a thread of its own. Borrows the socket. */
	void (*serve)(void *arg, int socket);
	void *arg;
};

/* For set_up: the process is killed with the supervisor, even while stopped. */
MUST_CHECK int helper_end_with_supervisor(struct error *err);
/* The same, and then as confine(). */
MUST_CHECK int helper_confine(const struct confinement *confinement, struct error *err);
/* Exits when the supervisor has gone, or with the reason sent to it when set_up fails. */
_Noreturn void helper_main(const struct helper_program *program);
