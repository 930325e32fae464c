/*
 * What an escalated command takes from places that the sandbox can write. The sandbox goes on
 * running, so no look at the disk vouches for these, and no rule may.
 */
#pragma once

#include "sandbox/inspector/inspector_protocol.h"

/* Sets independent, dependency, needs_writable_path and only_reads. */
void escalation_check(struct inspection *inspection, const struct action *action,
		      const struct plan *plan, const struct config *config);
