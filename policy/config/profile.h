/*
 * Turns the sandbox mode or the permission profile into the boundary of a struct config: its mode,
 * filesystem and network. For policy/config/ alone.
 */
#pragma once

#include "policy/config/layers.h"

/* By enum sandbox_mode. */
extern const char *const profile_builtin_names[3];

/* fallback is the mode when no layer chose. */
MUST_CHECK int profile_resolve(struct config *config, const struct layers *layers,
			       enum sandbox_mode fallback);
/* The narrowest mode that allows all that the boundary lets a command write. */
enum sandbox_mode profile_reach(const struct config *config);
