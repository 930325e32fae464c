/* The fields that every record of one thread shares, which are settled before its first review. */
#pragma once

#include "policy/config/config.h"
#include "sandbox/plan/plan.h"

/* A new object, for record_build(). */
MUST_CHECK json_t *record_common_new(const struct config *config, const struct plan *plan,
				     enum asking asking, const char *thread);
