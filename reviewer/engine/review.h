/*
 * A review's life on the loop: to the clerk for the steps, if need be to the model and back to the
 * clerk, and only then to the caller. A waiting review holds no thread. Loop thread only.
 */
#pragma once

#include "reviewer/engine/state.h"

/* The thread has new user words: its reviews that are at the model start again. */
void review_restart_thread(struct engine *engine, const struct store_key *key);
/* Ends every review that is at the model as incomplete. */
void review_hurry_all(struct engine *engine);
