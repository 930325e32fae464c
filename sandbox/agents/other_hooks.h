/*
 * The other hooks in the user's settings. They run inside the sandbox with the agent, so their
 * programs become read-only, and two known tools, Kontext and Numbat, get what they need to work.
 * No program is run to find them, and nothing is installed.
 */
#pragma once

#include "sandbox/agents/preset.h"

/* Fails only when the request requires a tool that is missing or cannot work inside. */
MUST_CHECK int other_hooks_apply(const struct preset *preset, struct agent *agent,
				 const struct agent_request *request, struct error *err);
/* Adds the command by which an installed tool sets up, or removes, its own hook for an agent. */
MUST_CHECK int other_hooks_command(struct strlist *argv, const char *tool, const char *agent,
				   bool setup, struct error *err);
