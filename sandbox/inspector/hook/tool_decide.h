/*
 * Decides what one tool call needs under `run`. The kernel holds what crosses the boundary, so only
 * what the kernel cannot judge is sent for review. Looks at the disk.
 */
#pragma once

#include "sandbox/inspector/hook/run_hook.h"
#include "sandbox/inspector/hook/tool_call.h"

struct tool_decision {
	enum decision decision; /* DECISION_DENY: it names a closed path */
	bool confined;          /* for a review: it stays inside, but for its grants */
	json_t *grants;         /* an array of the actions that an allow would cover */
	char *command;          /* what to run in place of the call's command, or NULL */
};

/* For any call but a question to the user. The caller owns what is in the result. */
struct tool_decision tool_decide(const struct run_hook *hook, const struct event *event,
				 struct tool_call *call, bool interrupted);
/* Whether the run lets a command ask to run outside. */
bool tool_decide_can_escalate(const struct run_hook *hook);
