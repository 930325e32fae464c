/*
 * An agent that reaches its model through a cloud signs its requests, or trades its login for a
 * token, so no decoy can stand in for that login.
 */
#pragma once

#include "sandbox/agents/agent.h"

/* A line that names the flags which would let such a login in, for the caller to free; or NULL. */
MUST_CHECK char *cloud_login_advise(const struct agent *agent, const struct config *config,
				    const struct plan *plan);
