/*
 * Decides one tool call under `run`. The kernel holds what crosses the boundary, so this sends for
 * review only what the kernel cannot judge. Blocks while a review lasts.
 */
#pragma once

#include "sandbox/agents/agent.h"
#include "sandbox/inspector/hook/tool_call.h"

/* The caller fills it, and owns all that is in it. */
struct screening {
	const struct agent_services *run;
	const struct event *event;
	int caller; /* hangs up when the hook has gone */
	struct tool_call call;
	json_t *grants; /* an array, which receives the actions that an allow has covered */
	struct reply *reply;
};

void screening_decide(struct screening *screening);
/* Whether the run lets a command ask to run outside. */
bool screening_can_escalate(const struct agent_services *run);
