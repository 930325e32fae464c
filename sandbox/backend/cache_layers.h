/*
 * Where the private layers are kept: caches/WORKSPACE/SLOT/CACHE in approvd's state. An overlay's
 * upper folder serves one mount at a time, so runs at once each take a slot of their own.
 */
#pragma once

#include "sandbox/backend/deferred_close.h"
#include "sandbox/plan/plan.h"

enum { CACHE_LAYERS_MAX_RUNS = 256, CACHE_LAYERS_KEEP_DAYS = 30 };

/* Zeroed, there is no slot. */
struct cache_layers {
	char *path;
	int lock;
	bool is_new;
	struct strlist used;
};

/* Gives each of the plan's caches a layer. With no free slot, the caches stay read-only. */
void cache_layers_acquire(struct cache_layers *slot, struct plan *plan);
/* Once the sandbox has ended. A run that added a slot also removes some long unused ones. */
void cache_layers_release(struct cache_layers *slot, struct deferred_close *closing);
