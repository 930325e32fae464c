/* The two ends of an agent's launch inside a run that need no authority. */
#pragma once

#include "sandbox/agents/agent.h"
#include "sandbox/supervisor/exec/agent_launch.h"

/* Before the launch: sets programs. */
void start_agent_list(struct agent_launches *launches, const struct agent *agent);
/* Sets starter, options and lock. The sandbox must be set. */
void start_agent_prepare(struct agent_launches *launches, const struct agent *agent);
/* Accepts launches that are zeroed. */
void start_agent_release(struct agent_launches *launches);
