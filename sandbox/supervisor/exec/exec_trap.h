/*
 * Answers each execve() of one sandbox. It notes what is started, and holds what a forbidden or
 * prompt rule matches, or what an agent starts with no hook to show it. Letting an exec continue
 * grants nothing: the boundary holds for the new program as it did for the old.
 */
#pragma once

#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/exec/agent_launch.h"
#include "sandbox/supervisor/exec/exec_filter.h"

/* What the pointers name must outlive the trap. */
struct exec_trap_options {
	const struct sandbox *sandbox;
	const struct plan *plan;
	const struct launch *launch; /* its argv, program and env */
	struct commands *commands;
	struct exec_filter *filter;
	struct inspector_client *inspector;
	struct ask *ask;
	struct terminal *terminal;           /* or NULL */
	struct running_agent *own;           /* as in struct commands_options, or NULL */
	struct agent_launches *launches;     /* or NULL, to leave agents as they are */
	const struct control_options *lifts; /* the run's, or NULL to lift nothing */
	const char *reviewed; /* the line that an escalation was allowed for, or NULL */
	size_t step;          /* the journal's number for the step that asked for that */
	const int *cancel;    /* a socket whose hanging up ends the reviews, or NULL */
};

struct exec_trap;

MUST_CHECK struct exec_trap *exec_trap_new(const struct exec_trap_options *options);
/* Also says so if the agent has run commands and its hook never spoke. Accepts NULL. */
void exec_trap_free(struct exec_trap *trap);

/*
 * For the receiving thread; never waits. Returns the call's answer, or 0 if the call must go to
 * exec_trap_decide() or exec_trap_abandon().
 */
MUST_CHECK int exec_trap_receive(struct exec_trap *trap, struct trapped_call *call);
/* Returns the answer, after any review. */
MUST_CHECK int exec_trap_decide(struct exec_trap *trap, struct trapped_call *call);
/* Returns the answer to a call that cannot be held. */
MUST_CHECK int exec_trap_abandon(struct exec_trap *trap, struct trapped_call *call);
/* Whether the sandbox's own command waits for a review. Until it ends, init passes no signal on. */
bool exec_trap_holds_launch(const struct exec_trap *trap);
