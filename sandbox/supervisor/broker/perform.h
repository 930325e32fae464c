/* The only code that changes files with the user's authority. It resolves no path. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"

struct grants;

/*
 * Carries out a crossing whose changes are all granted, and notes in the grants, which are locked,
 * what it made. Returns the call's answer. Gives the calling thread a umask of its own.
 */
MUST_CHECK int perform(const struct crossing *crossing, struct grants *grants);
