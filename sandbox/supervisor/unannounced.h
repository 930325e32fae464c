/*
 * Knows the commands that an agent starts with no tool call: a hook of its settings, and what the
 * user types after a "!". Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/exec/exec.h"

struct asker_client;

/* The first of the hooks, an array as in struct agent, that the exec starts; or NULL. */
const json_t *unannounced_find_hook(const json_t *hooks, const struct exec *exec);
/* The message, "!" and all, that a shell line runs, for the caller to free; or NULL. Uses it up. */
MUST_CHECK char *unannounced_claim_typed(struct asker_client *asker, const char *line);
