/*
 * Where the private layers are kept: caches/WORKSPACE/SLOT/CACHE in approvd's state. An overlay's
 * upper folder serves one mount at a time, so runs at once each take a slot of their own.
 */
#pragma once

#include "sandbox/backend/disposal.h"

enum { CACHE_SLOT_MAX_RUNS = 256, CACHE_SLOT_KEEP_DAYS = 30 };

/* Zeroed, there is no slot. */
struct cache_slot {
	char *path;
	int lock;
	bool is_new;
	struct strlist used;
};

/* Takes a free slot of the workspace. False if there is none, or nowhere to keep it. */
MUST_CHECK bool cache_slot_init(struct cache_slot *slot, const char *workspace);
/* The folder with that cache's "upper" and "work", ready to mount; for the caller. */
MUST_CHECK char *cache_slot_prepare(struct cache_slot *slot, const char *cache);
/* Once the sandbox has ended. A run that added a slot also removes some that have long lain idle.
 */
void cache_slot_release(struct cache_slot *slot, struct disposal *disposal);
