/* The seccomp filter: calls that are refused outright, and those that go to the broker. */
#pragma once

#include "sandbox/backend/kernel_features.h"
#include "sandbox/backend/sandbox.h"

#include <linux/filter.h>

enum { FILTER_MAX_INSTRUCTIONS = 1024 };

struct seccomp_filter {
	struct sock_filter program[FILTER_MAX_INSTRUCTIONS];
	size_t size; /* in bytes */
};

MUST_CHECK int seccomp_filter_build(struct seccomp_filter *filter, const struct plan *plan,
				    const struct kernel_features *kernel,
				    enum sandbox_session session, struct error *err);
/*
 * Applies it to this process, which has no_new_privs. Returns the listener if one is asked for,
 * else 0; -1 with errno on failure.
 */
MUST_CHECK int seccomp_filter_load(struct seccomp_filter *filter, bool listener);
