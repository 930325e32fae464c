/*
 * Waiting for a pending review. A change made in this process wakes the watch at once; one made
 * elsewhere, by another replica or a command, is found by looking again. Loop thread only.
 */
#pragma once

#include "reviewer/engine/state.h"

/* Answers the request of a review once its verdict is final, however long that takes. */
void watch_until_final(struct engine *engine, struct engine_request *request, const char *id);
/* Tells the observer and the watches of a verdict that this process has just recorded. */
void watch_announce(struct engine *engine, const struct docket *docket);
void watch_hurry_all(struct engine *engine);
