/*
 * Once a second: records the pending reviews that nobody finished in time, whichever process
 * opened them, and tries a store that has failed. Loop thread only.
 */
#pragma once

#include "reviewer/engine/state.h"

MUST_CHECK struct sweep *sweep_new(struct engine *engine);
void sweep_free(struct sweep *sweep);
