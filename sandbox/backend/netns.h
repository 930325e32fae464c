/*
 * A network namespace with loopback alone. Making one takes as long as all the mounts, so a helper
 * does it meanwhile. For the sandbox's first process; allocates nothing.
 */
#pragma once

#include "policy/base/compiler.h"

#include <sys/types.h>

/* The helper shares this memory and runs in it, so it must stay in place until netns_enter(). */
struct netns {
	pid_t helper;
	int fd;
	_Alignas(16) char stack[8192];
};

/* Both return -1 with errno on failure. */
MUST_CHECK int netns_begin(struct netns *netns);
MUST_CHECK int netns_enter(struct netns *netns);
