/*
 * The control socket, by which a process inside speaks to the supervisor. A connection carries one
 * request and its reply. Whatever arrives is untrusted.
 */
#pragma once

#include "sandbox/supervisor/control/message.h"

#include <sys/types.h>

enum {
	CONTROL_MAX_CONNECTIONS = 256, /* more wait their turn */
	CONTROL_TIMEOUT_S = 30,        /* for a request or a reply to make progress */
};

/* Whether this process runs under `approvd run`. */
bool control_is_present(void);
/* Sends a request to the handler of that name. Returns the connection, which the caller owns. */
MUST_CHECK int control_send(const char *name, json_t *body, const int *fds, size_t fd_count,
			    struct error *err);
/* Waits for the next notice or the reply, which the caller owns. A handler's failure arrives as the
 * error. */
MUST_CHECK json_t *control_receive(int connection, struct error *err);
/* Both of these, with no descriptors. */
MUST_CHECK json_t *control_call(const char *name, json_t *body, struct error *err);

/* Everything is borrowed, and closed once the handler has returned. */
struct control_request {
	json_t *body;
	int fds[CONTROL_MAX_FDS];
	size_t fd_count;
	pid_t peer;     /* as the supervisor numbers it */
	int connection; /* hangs up when the caller has gone */
};

/* Sends the caller a notice ahead of the reply. Takes the notice. */
void control_notify(const struct control_request *request, json_t *notice);

struct control_handler {
	const char *name;
	/* Runs on the request's own thread and may block. Returns a new object, or NULL. */
	json_t *(*handle)(void *arg, const struct control_request *request, struct error *err);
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
