/* Makes mounts with the kernel's own calls, in a process that owns its mount namespace. */
#pragma once

#include "sandbox/backend/mount_list.h"

/*
 * Builds the whole tree over the host's, and makes it this process's root. When it fails,
 * *failed is the step, if it was one.
 */
MUST_CHECK int mount_apply_all(const struct mount_list *mounts, const struct mount_step **failed,
			       struct error *err);
/* Makes one more mount in the tree at root. Sources are taken from this process's own root. */
MUST_CHECK int mount_apply_step(int root, const struct mount_step *step);
/* Keeps the mounts that the host adds later out of this process's tree. */
MUST_CHECK int mount_apply_isolate(void);
/* Makes device nodes and /proc's controls read-only: uid 0 needs no capability to change them. */
MUST_CHECK int mount_apply_seal_system(void);
