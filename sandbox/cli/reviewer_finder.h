/*
 * The helper that finds a run's local reviewer, starts it if none listens, and connects to it. It
 * is not confined, since the reviewer would inherit that. So it takes nothing from a request: each
 * connection of the supervisor's is answered with one socket, or with the reason.
 */
#pragma once

#include "sandbox/cli/reviewer_socket.h"
#include "sandbox/supervisor/helper.h"

/* Starts no process. Borrows both, and returns NULL if reviewer is. */
MUST_CHECK struct helper *reviewer_finder_new(const struct reviewer_socket *reviewer,
					      struct terminal *terminal);
_Noreturn void reviewer_finder_serve(void);
