/* An agent's API keys, in variables and in its own files, and the hosts that each may go to. */
#pragma once

#include "sandbox/agents/agent.h"

/* Adds a row for each variable to the array that struct logins calls declared. */
void agent_keys_declare(json_t *declared, const struct agent *agent, const struct config *config);
/*
 * Has the plan show a read-only copy with decoys of each file that holds a key, and adds a row for
 * each key. A file that also holds a login to renew is left alone.
 */
MUST_CHECK int agent_keys_cover_files(json_t *declared, const struct agent *agent,
				      struct plan *plan, struct error *err);
/* Gives the decoy the real key's end, if the agent has stored that where the sandbox reads it. */
void agent_keys_keep_ending(const struct agent *agent, const char *real, char *decoy);
