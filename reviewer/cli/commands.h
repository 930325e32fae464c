/* The subcommands of approvd-reviewer. */
#pragma once

#include "policy/config/config.h"

/* argv[0] is the name, and flags is empty, for CONFIG_OPTIONS. Returns the exit status, or -1. */
typedef int command_main(struct config_source *flags, int argc, char **argv, struct error *err);

/* approve_main is deny too. approvd itself starts the local reviewer, and doctor's probe. */
command_main serve_main, token_main, approve_main, audit_main, eval_main, local_main, probe_main;
