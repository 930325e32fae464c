/*
 * Finds where an agent sends its own model requests, so that a review which borrows its key goes
 * there too. Only the user and the administrator count: a sandbox can write a project's settings.
 * The result is config->agent_api, as policy/config/model_choice.h describes it.
 */
#pragma once

#include "sandbox/agents/adapter.h"

/* For an agent about to be started as argv in cwd. A new object. */
MUST_CHECK json_t *agent_api_find(const struct adapter *adapter, char *const *argv,
				  const char *cwd);
/*
 * For the agent that runs this process as its hook. Claude Code gives its hooks the variables that
 * a project sets, so this also puts back the user's environment. Call it before any thread.
 */
MUST_CHECK json_t *agent_api_find_from_hook(const struct adapter *adapter, const char *cwd);
