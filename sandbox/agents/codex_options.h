/* Codex's -c options: the user's, which must leave the hook on, and approvd's, which follow them.
 */
#pragma once

#include "sandbox/agents/hook_install.h"
#include "sandbox/agents/startup.h"

/* The user's config.toml with the profile and options laid over it, for the caller; or NULL. */
MUST_CHECK json_t *codex_options_read(struct startup *startup, struct error *err);
/* Adds approvd's to the agent's argv. given is what codex_options_read() returned. */
MUST_CHECK int codex_options_add(struct startup *startup, const json_t *given,
				 const struct hook_install *entry, struct error *err);
