/*
 * A program of lifted_programs.h that is started inside. Its exec is redirected to the stand-in,
 * which is approvd with no authority and only passes on stdio, signals and the status. After a
 * review the program runs in a sandbox of its own. Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/control.h"
#include "sandbox/supervisor/exec/exec_trap.h"

#define STAND_IN_COMMAND "stand-in"

/* The trusted file to run for an exec that is to be lifted, for the caller to free; or NULL. */
MUST_CHECK char *lift_find(const struct exec_trap_options *trap, const struct held_exec *held);
/* In a lifted program's sandbox: whether the run can write the file, or an interpreter's script. */
bool lift_is_foreign(const struct exec_trap_options *trap, const struct held_exec *held);
/* Returns once it has ended, with the call answered; fails if the caller is traced. */
MUST_CHECK int lift_serve(const struct exec_trap_options *trap, const struct trapped_call *call,
			  const struct held_exec *held, const char *program);
