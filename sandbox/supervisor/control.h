/*
 * The control socket, by which a process inside speaks to the supervisor. A connection carries one
 * request and its reply. Whatever arrives is untrusted.
 */
#pragma once

#include "policy/base/message.h"

enum {
	CONTROL_MAX_CONNECTIONS = 256, /* more wait their turn */
	CONTROL_TIMEOUT_S = 30,        /* for a request or a reply to make progress */
	CONTROL_MAX_FDS = 3,           /* more are dropped */
};

/* Each with its values in order. */
enum control_message {
	CONTROL_ESCALATE =
		1,    /* why, cwd, a shell command or NULL, argv; stdin, stdout and stderr */
	CONTROL_HOOK, /* agent, injected, event; the transcript's descriptor, if any */

	CONTROL_STARTING,    /* a notice, which the caller answers with a byte */
	CONTROL_STOPPED,     /* a notice: signal */
	CONTROL_EXITED,      /* status, and advice if the command did not run */
	CONTROL_RUN_INSIDE,  /* the command needs nothing from outside, so the caller runs it: argv
			      */
	CONTROL_HOOK_OUTPUT, /* what the hook prints */
};

/* Everything is released once the handler has returned. */
struct control_request {
	struct message message;
	struct message reply; /* for the handler to fill */
	pid_t peer;           /* as the supervisor numbers it */
	int connection;       /* hangs up when the caller has gone */
};

struct control_handler {
	enum control_message kind;
	/* Runs on the request's own thread and may block. An error goes to the caller. */
	int (*handle)(void *arg, struct control_request *request, struct error *err);
	void *arg;
};

struct control;

/*
 * Serves descendants of ancestor on a borrowed listening socket. handlers ends with a zeroed row,
 * and must outlive the result.
 */
MUST_CHECK struct control *control_start(int listener, pid_t ancestor,
					 const struct control_handler *handlers, struct error *err);
/* Hangs up on every caller, and waits for the handlers. */
void control_free(struct control *control);
