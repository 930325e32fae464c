/*
 * A mount vanishes when the host replaces or removes the file under it. A thread watches the host
 * for that, and mounts the protection again; if it cannot, it ends the sandbox.
 */
#pragma once

#include "sandbox/backend/sandbox.h"

struct mount_watch;

/* The sandbox's placeholders are the thread's until mount_watch_stop(). */
MUST_CHECK struct mount_watch *mount_watch_start(struct sandbox *sandbox, struct error *err);
/* Frees the watch, which may be NULL. Fails, with the reason, if it had ended the sandbox. */
int mount_watch_stop(struct mount_watch *watch, struct error *err);
/*
 * For a backend that cannot do these itself, before the watch starts: mount_apply_isolate(), for
 * root mount_apply_seal_system(), and every protection that is not yet in force.
 */
MUST_CHECK int mount_watch_seal(struct sandbox *sandbox, struct error *err);
/* The process that mounts. stdin is the mount namespace and stdout the root. Exits with errno. */
MUST_CHECK int mount_watch_job(char **args, struct error *err);
