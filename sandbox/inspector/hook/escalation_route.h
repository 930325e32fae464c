/*
 * Whether a shell command needs what is outside the sandbox, going by its words and by git's
 * configuration files. This only chooses the way that it is tried first: the sandbox and the
 * reviewer still decide. program is approvd's own path. Safe from any thread.
 */
#pragma once

#include "policy/shell/script.h"

/* Whether all that the script does is to call `approvd escalate`, which has its own review. */
bool escalation_route_is_taken(const struct script *script, const char *program);
/*
 * If a part is in escalation_route.txt and no other may run workspace code, a command line that
 * escalates the whole command, for the caller to free. Otherwise NULL.
 */
MUST_CHECK char *escalation_route(const struct script *script, const char *command,
				  const char *program);
