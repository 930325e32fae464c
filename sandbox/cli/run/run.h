/* The life of one run: set up, launch, stand in for the command, end everything, and sum up. */
#pragma once

#include "sandbox/cli/run/run_setup.h"

/* The exit status when refusals stopped the run. */
enum { EXIT_STOPPED = 77 };

/* Returns the exit status, having reported any error. Call it before any thread starts. */
MUST_CHECK int run_execute(const struct run_request *request);
