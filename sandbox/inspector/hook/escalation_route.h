/* What a shell command needs beyond the sandbox, as far as its text shows. Safe from any thread. */
#pragma once

#include "policy/shell/script.h"

/* Whether all that the script does is to call `approvd escalate`, which has its own review. */
bool escalation_route_is_taken(const struct script *script);
/*
 * If a part is in outside.txt and no other may run workspace code, a command line that escalates
 * the whole command, for the caller to free. Otherwise NULL. Reads git's configuration files.
 */
MUST_CHECK char *escalation_route(const struct script *script, const char *command);
/* Adds to an array the file actions that a reviewer who allows the script has plainly seen. */
void outside_add_named(const struct script *script, json_t *actions);
