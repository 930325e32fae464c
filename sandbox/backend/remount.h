/*
 * A mount vanishes when the host replaces or removes the file under it. The mender finds the
 * protections that are not in force in a running sandbox, and mounts them again.
 */
#pragma once

#include "sandbox/backend/placeholders.h"

/* All borrowed. One thread at a time. */
struct mender {
	const struct plan *plan;
	struct placeholders *placeholders;
	int root;
	int mount_namespace;
};

/* Fails if a protection is lost and cannot be restored: the sandbox must then end. */
MUST_CHECK int remount_restore(const struct mender *mender, struct error *err);
/* For a backend that cannot: mount_apply_isolate(), and under root's id mount_apply_seal_system().
 */
MUST_CHECK int remount_seal(const struct mender *mender, struct error *err);
