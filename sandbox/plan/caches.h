/*
 * Package and build caches. Inside, each reads as the host's copy and writes to a layer that
 * belongs to the workspace, so a build needs no review and cannot poison the host's cache.
 */
#pragma once

#include "sandbox/plan/plan.h"

/* Adds an ORIGIN_CACHE entry for each cache that exists and would be read-only. */
void caches_plan(struct plan *plan, const char *home);
/* Sets the variable of each cache that is not writable to a folder in plan.own_cache. */
void caches_redirect(struct plan *plan);
/* Without overlays: leaves the host's caches read-only, and points each tool at an empty one. */
void caches_drop_overlays(struct plan *plan);
