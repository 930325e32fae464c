/*
 * Landlock, for what mounts leave open: the host's FIFOs and sockets, descriptors reopened through
 * /proc, and signals to the launcher's process group. Allocates nothing.
 */
#pragma once

#include "sandbox/backend/init_setup.h"

enum {
	LANDLOCK_ABI_REFER = 2,
	LANDLOCK_ABI_TRUNCATE = 3,
	LANDLOCK_ABI_SCOPES = 6,
	LANDLOCK_ABI_SOCKETS = 9,
};

/* 0 when the kernel has no Landlock. */
int landlock_abi(void);
/* Restricts this process as far as the kernel can. Needs no_new_privs, and the command's stdio. */
MUST_CHECK int landlock_apply(const struct init_setup *setup, struct error *err);
