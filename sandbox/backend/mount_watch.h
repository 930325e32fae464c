/*
 * A thread that watches the host for changes to protected paths, and has the mender undo their
 * effect. If that fails it ends the sandbox. It also leaves a janitor, which removes the
 * placeholders should the launcher be killed.
 */
#pragma once

#include "sandbox/backend/remount.h"
#include "sandbox/backend/sandbox.h"

struct mount_watch;

/* The mender and its placeholders are the guard's until mount_watch_stop(). */
MUST_CHECK struct mount_watch *mount_watch_start(const struct mender *mender,
						 struct sandbox *sandbox, struct error *err);
/* Frees the guard, which may be NULL. Fails, with the reason, if it had ended the sandbox. */
int mount_watch_stop(struct mount_watch *guard, struct error *err);
