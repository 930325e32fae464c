/*
 * Once a second: records the pending reviews that nobody finished in time, whichever process
 * opened them, and tries a store that has failed. Loop thread only.
 */
#pragma once

#include "reviewer/engine/internal.h"

MUST_CHECK struct expiry *expiry_new(struct engine *engine);
void expiry_free(struct expiry *expiry);
