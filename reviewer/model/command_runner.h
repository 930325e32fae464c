/*
 * Runs a command provider with the user's authority, for the monitor. Its arguments come from the
 * configuration alone. claude and codex get no tools and no hooks.
 */
#pragma once

#include "reviewer/model/monitor.h"

/*
 * Blocks until the command ends or fds[MONITOR_REPLY] is closed, and then kills its process group.
 * Returns its wait status, or -1 if it could not start. It changes the working folder and
 * leaves memory and descriptors behind, so the process must then end.
 */
MUST_CHECK int command_runner_run(const struct model_choice *choice, const int fds[MONITOR_FDS],
				  struct error *err);
