/*
 * What this kernel offers. For each feature that it lacks there is a stricter way to do without.
 * APPROVD_WITHOUT names features to treat as lacking. It turns the stricter way on, and leaves
 * every Landlock layer in force, so it cannot widen a sandbox.
 */
#pragma once

#include "policy/base/error.h"

enum feature {
	FEATURE_LANDLOCK,         /* ABI 2, Linux 5.19: the first that lets files change folders */
	FEATURE_LANDLOCK_SCOPES,  /* ABI 6, Linux 6.12 */
	FEATURE_LANDLOCK_SOCKETS, /* ABI 9, Linux 7.1 */
	FEATURE_LISTENER,         /* a process tree has only one seccomp listener */
	FEATURE_OVERLAY,
	FEATURE_COUNT,
};

extern const char *const feature_names[FEATURE_COUNT];

struct kernel_features {
	int landlock_abi;
	bool lacks[FEATURE_COUNT]; /* a listener or overlay is known to be lacking once it fails */
};

/* Fails on an unknown name in APPROVD_WITHOUT. */
MUST_CHECK int kernel_features_init(struct kernel_features *kernel, struct error *err);
