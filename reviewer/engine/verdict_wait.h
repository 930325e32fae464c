/*
 * Waiting for a pending review. A change made in this process wakes the watch at once; one made
 * elsewhere, by another replica or a command, is found by looking again. Loop thread only.
 */
#pragma once

#include "reviewer/engine/internal.h"

/* Answers the request of a review once its verdict is final, however long that takes. */
void verdict_wait_until_final(struct engine *engine, struct engine_request *request,
			      const char *id);
/* Tells the observer and the watches of a verdict that this process has just recorded. */
void verdict_wait_announce(struct engine *engine, const struct stored_review *stored);
void verdict_wait_end_all(struct engine *engine);
