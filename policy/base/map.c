#include "policy/base/map.h"

struct map_node {
	struct map_node *next;
	void *value;
	char key[];
};

/* The seed is random, so that whoever picks the keys cannot crowd one bucket. */
static struct map_node **bucket_of(const struct map *map, const char *key)
{
	const size_t len = strlen(key);
	uint64_t mix = map->seed;

	/* Eight bytes at a time, since most keys are paths. */
	for (size_t at = 0; at <= len; at += sizeof(mix)) {
		uint64_t word = 0;

		memcpy(&word, key + at, len - at < sizeof(word) ? len - at : sizeof(word));
		for (int round = 0; round < 2; round++) {
			mix = (mix ^ word) * 0x9e3779b97f4a7c15U;
			mix ^= mix >> 32;
			word = map->seed;
		}
	}
	return &map->buckets[mix & (map->bucket_count - 1)];
}

static struct map_node **find(const struct map *map, const char *key)
{
	struct map_node **link = bucket_of(map, key);

	while (*link && strcmp((*link)->key, key) != 0)
		link = &(*link)->next;
	return link;
}

static void grow(struct map *map)
{
	struct map old = *map;

	if (!old.buckets && getentropy(&map->seed, sizeof(map->seed)) < 0)
		abort();
	map->bucket_count = old.buckets ? old.bucket_count * 4 : 16;
	map->buckets = mem_alloc(map->bucket_count * sizeof(*map->buckets));
	for (size_t i = 0; old.buckets && i < old.bucket_count; i++) {
		for (struct map_node *node = old.buckets[i], *next; node; node = next) {
			struct map_node **bucket = bucket_of(map, node->key);

			next = node->next;
			node->next = *bucket;
			*bucket = node;
		}
	}
	free(old.buckets);
}

void map_release(struct map *map, void (*free_value)(void *))
{
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct map_node *node = map->buckets[i], *next; node; node = next) {
			next = node->next;
			if (free_value)
				free_value(node->value);
			free(node);
		}
	}
	free(map->buckets);
	*map = (struct map){ 0 };
}

void *map_get(const struct map *map, const char *key)
{
	struct map_node *node = map->count ? *find(map, key) : NULL;

	return node ? node->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
	if (map->count >= map->bucket_count)
		grow(map);
	struct map_node **link = find(map, key);
	if (!*link) {
		size_t size = strlen(key) + 1;

		*link = mem_alloc(sizeof(**link) + size);
		memcpy((*link)->key, key, size);
		map->count++;
	}
	void *old = (*link)->value;
	(*link)->value = value;
	return old;
}

void *map_remove(struct map *map, const char *key)
{
	struct map_node **link = map->count ? find(map, key) : NULL;
	struct map_node *node = link ? *link : NULL;

	if (!node)
		return NULL;
	void *value = node->value;
	*link = node->next;
	map->count--;
	free(node);
	return value;
}

void map_each(const struct map *map, void (*visit)(const char *key, void *value, void *arg),
	      void *arg)
{
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct map_node *node = map->buckets[i], *next; node; node = next) {
			next = node->next;
			visit(node->key, node->value, arg);
		}
	}
}

void *map_get_or_add(struct map *map, const char *key, size_t size)
{
	void *value = map_get(map, key);

	if (!value)
		map_put(map, key, value = mem_alloc(size));
	return value;
}
