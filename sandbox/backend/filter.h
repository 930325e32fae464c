/* The seccomp filter: calls that are refused outright, and those that go to the broker. */
#pragma once

#include "sandbox/backend/backend.h"
#include "sandbox/backend/host.h"

#include <linux/filter.h>

enum { FILTER_MAX_INSTRUCTIONS = 1024 };

struct filter {
	struct sock_filter program[FILTER_MAX_INSTRUCTIONS];
	size_t size; /* in bytes */
};

MUST_CHECK int filter_build(struct filter *filter, const struct plan *plan, const struct host *host,
			    enum backend_session session, struct error *err);
/*
 * Applies it to this process, which has no_new_privs. Returns the listener if one is asked for,
 * else 0; -1 with errno on failure. Allocates nothing.
 */
MUST_CHECK int filter_load(struct filter *filter, bool listener);
