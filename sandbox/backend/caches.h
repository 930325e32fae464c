/*
 * Package and build caches. Inside, each reads as the host's copy and writes to a layer that
 * belongs to the workspace, so a build needs no review and cannot poison the host's cache.
 */
#pragma once

#include "sandbox/backend/disposal.h"

enum { CACHES_MAX_RUNS = 256 };

/* Adds an ORIGIN_CACHE entry for each cache that exists and would be read-only. */
void caches_plan(struct plan *plan, const char *home);
/*
 * Takes a set of layers that no other run is using, and returns the descriptor that holds it.
 * Returns -1, with the caches left read-only, if there is nowhere to keep layers.
 */
MUST_CHECK int caches_acquire(struct plan *plan);
/* Takes that descriptor, or -1, once the sandbox has ended. */
void caches_release(const struct plan *plan, int lock, struct disposal *disposal);
/* Without overlays: leaves the host's caches read-only, and points each tool at an empty one. */
void caches_drop_overlays(struct plan *plan);
