/* A run that is under way, and how it comes to be. Main thread only. */
#pragma once

#include "sandbox/backend/sandbox.h"
#include "sandbox/cli/run/input.h"
#include "sandbox/cli/run/run.h"
#include "sandbox/supervisor/asker_client.h"
#include "sandbox/supervisor/control.h"
#include "sandbox/supervisor/exec/agent_launch.h"
#include "sandbox/supervisor/inspector_client.h"

struct run {
	const struct run_request *request;
	struct run_setup setup;
	struct terminal *terminal;  /* or NULL */
	struct relay_client *relay; /* the terminal's, or NULL */
	struct asker_client asker;
	bool has_named_dotfiles; /* to the asker */
	struct inspector_client inspector;
	struct endpoint_rules *endpoint_rules; /* or NULL */
	struct journal *journal;               /* or NULL, for a trial */
	struct ask *ask;
	struct input input;
	struct launch launch;
	struct sandbox *sandbox;
	int signals;
	bool wanted_traps; /* before the plan was fitted to the host */
	bool told_to_stop;

	/* What answers the running sandbox. */
	struct running_agent *own;
	struct agent_launches launches;
	struct commands *commands;
	struct exec_trap *exec_trap;
	struct control_guard *guard;
	struct broker *broker;
	struct helper *reviewer_finder;
	struct helper *scanner;
	struct run_network *network;
	struct control_options serving;
	struct control *control;
	struct strlist argv; /* if the command is not launched as it is */
};

/* Launches the command of a run that is set up, and starts what answers it. Stop it on failure too.
 */
MUST_CHECK int run_start(struct run *run, struct error *err);
