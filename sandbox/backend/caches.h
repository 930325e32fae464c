/*
 * Package and build caches. Inside, each reads as the host's copy and writes to a layer that
 * belongs to the workspace, so a build needs no review and cannot poison the host's cache.
 */
#pragma once

#include "sandbox/backend/cache_slot.h"

/* Adds an ORIGIN_CACHE entry for each cache that exists and would be read-only. */
void caches_plan(struct plan *plan, const char *home);
/* Gives each a layer. If there is nowhere to keep layers, the caches stay read-only. */
void caches_acquire(struct plan *plan, struct cache_slot *slot);
/* Without overlays: leaves the host's caches read-only, and points each tool at an empty one. */
void caches_drop_overlays(struct plan *plan);
