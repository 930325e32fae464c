/*
 * An agent that is started inside a run. Its exec is redirected to the starter, which is approvd
 * with no authority: it puts the hook in, and executes the agent. Safe from any thread.
 */
#pragma once

#include "policy/base/message.h"
#include "sandbox/supervisor/command.h"

#define STARTER_COMMAND "start-agent"

/* On the socket that the starter is given, in this order. */
enum starter_message {
	STARTER_OPTIONS = 1, /* the control socket's name, and struct agent_options */
	STARTER_EXEC,        /* agent, path, argv, its first argument's index, blocked signals */
	STARTER_READY, /* from the starter: whether the agent waits for its user; hook_lines */
	STARTER_GO,
};

/* One for each preset with a hook. */
struct agent_program {
	const char *name;
	struct strlist patterns; /* for its real path */
	bool named;              /* the run applies its preset */
	atomic_bool told;        /* the user, that a launch had no hook */
};

struct agent_launches {
	/* The caller sets these, and owns them. */
	struct agent_program *programs; /* ends with a zeroed row */
	char *starter;          /* approvd's path, from before any upgrade replaces the file */
	struct message options; /* a STARTER_OPTIONS */
	const struct sandbox *sandbox;
	struct asker_client *asker;
	struct terminal *terminal; /* or NULL */
	pthread_mutex_t lock;

	struct agent_launch *starting;
	atomic_bool any; /* launch has been seen */
};

/* Zeroed is none. */
struct agent_launch {
	struct agent_program *program;
	size_t first_argument;       /* above 1 where an interpreter is given the program */
	struct running_agent *agent; /* a reference, once it has been redirected */
	const struct exec *exec;
	struct agent_launch *next;
};

/* Whether a held exec is a launch. One that only goes on with a launch becomes the agent's own. */
bool agent_launch_find(struct agent_launch *launch, struct agent_launches *launches,
		       struct held_exec *held);
/* Returns that exec's answer. If the agent starts, it is CALL_ANSWERED, once the agent has ended.
 */
MUST_CHECK int agent_launch_run(struct agent_launch *launch, struct agent_launches *launches,
				const struct trapped_call *call, const struct held_exec *held);
/* Whether this is the exec by which a starter becomes the agent. Then the image is made that. */
bool agent_launches_claim(struct agent_launches *launches, struct held_exec *held);
