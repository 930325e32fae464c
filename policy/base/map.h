/* A hash table from strings, which it copies, to pointers, which it borrows. Zeroed is empty. */
#pragma once

#include "policy/base/compiler.h"

struct map {
	struct map_node **buckets;
	size_t bucket_count;
	size_t count;
	uint64_t seed;
};

/* Calls free_value, which may be NULL, on each value. */
void map_release(struct map *map, void (*free_value)(void *));
void *map_get(const struct map *map, const char *key);
/* The value, or else a new zeroed heap one of this size, which the map's owner frees. */
void *map_get_or_add(struct map *map, const char *key, size_t size);
/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);
/* Visits in no order. The visitor may remove the key that it is given, and change nothing else. */
void map_each(const struct map *map, void (*visit)(const char *key, void *value, void *arg),
	      void *arg);
