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
	CONTROL_ESCALATE = 1, /* why, cwd, shell command or NULL, argv; stdin, stdout, stderr */
	CONTROL_HOOK,         /* agent, injected, event; the transcript's descriptor, if any */
	/* Only on a stand-in's own socket. To it: path, argv, blocked signals. From it: what is to
	 * be signed or NULL, each variable's name and value, NULL; stdin, stdout, stderr. */
	CONTROL_STAND_IN,

	CONTROL_STARTING,    /* a notice, which the caller answers with a byte */
	CONTROL_STOPPED,     /* a notice: signal */
	CONTROL_EXITED,      /* status, and advice if the command did not run */
	CONTROL_RUN_INSIDE,  /* a note or NULL, and argv, which the caller is to run itself */
	CONTROL_HOOK_OUTPUT, /* what the hook prints */
	CONTROL_NOT_HOOK,    /* the caller is part of a command, and its event is dropped */
};

enum { ESCALATION_REFUSED = 126, ESCALATION_NOT_FOUND = 127 };

/* All of it is borrowed. */
struct control_options {
	int listener;
	pid_t ancestor;       /* only its descendants are served */
	const char *stand_in; /* approvd's path */
	const struct plan *plan;
	struct inspector_client *inspector;
	struct ask *ask;
	struct commands *commands;
	const struct network *network; /* NULL if there is no proxy */
	struct exec_filter *filter;
	struct journal *journal; /* NULL if nothing is to be kept */
	struct asker_client *asker;
	struct terminal *terminal; /* or NULL */
	bool has_hook;             /* the run's agent has one */
	bool unreviewed;           /* the run has no sandbox and no approvals */
};

/* Everything is released once the handler has returned. */
struct control_request {
	const struct control_options *run;
	struct message message;
	struct message reply; /* for the handler to fill */
	pid_t peer;           /* as the supervisor numbers it */
	int connection;       /* hangs up when the caller has gone */
};

/* The handlers. Each runs on the request's own thread and may block. An error goes to the caller.
 */
MUST_CHECK int escalation_handle(struct control_request *request, struct error *err);
MUST_CHECK int hook_service_handle(struct control_request *request, struct error *err);

struct control;

MUST_CHECK struct control *control_start(const struct control_options *options, struct error *err);
/* Hangs up on every caller, and waits for the handlers. */
void control_free(struct control *control);
