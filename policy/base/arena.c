#include "policy/base/arena.h"

#include <stdalign.h>

enum { BLOCK_BYTES = 16 << 10, FIRST_CAPACITY = 4 };

struct arena_block {
	struct arena_block *previous;
	size_t free;
	alignas(void *) char bytes[];
};

void arena_release(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *block = arena->block;

		arena->block = block->previous;
		free(block);
	}
	arena->used = 0;
}

static void *take(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->block;

	size = (size + alignof(void *) - 1) & ~(alignof(void *) - 1);
	if (!block || block->free < size) {
		size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;

		block = mem_resize(NULL, 1, sizeof(*block) + room);
		block->previous = arena->block;
		block->free = room;
		arena->block = block;
	}
	arena->used += size;
	block->free -= size;
	return block->bytes + block->free;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
	char *copy = take(arena, len + 1);

	memcpy(copy, text, len);
	copy[len] = '\0';
	return copy;
}

char *arena_take(struct arena *arena, char *text)
{
	char *copy = arena_strndup(arena, text, strlen(text));

	free(text);
	return copy;
}

/* The capacity is not stored: it is the count rounded up to a power of two. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t item_size)
{
	if (count == 0)
		return take(arena, FIRST_CAPACITY * item_size);
	if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
		return array;
	return memcpy(take(arena, 2 * count * item_size), array, count * item_size);
}
