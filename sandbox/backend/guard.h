/*
 * A thread that watches the host for changes to protected paths, and has the mender undo their
 * effect. If that fails it ends the sandbox. It also leaves a janitor, which removes the
 * placeholders should the launcher be killed.
 */
#pragma once

#include "sandbox/backend/backend.h"
#include "sandbox/backend/mender.h"

struct guard;

/* The mender and its placeholders are the guard's until guard_stop(). */
MUST_CHECK struct guard *guard_start(const struct mender *mender, struct sandbox *sandbox,
				     struct error *err);
/* Frees the guard, which may be NULL. Fails, with the reason, if it had ended the sandbox. */
int guard_stop(struct guard *guard, struct error *err);
