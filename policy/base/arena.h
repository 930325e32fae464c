/* Memory for many small objects that end together. Zeroed is empty. */
#pragma once

struct arena {
	struct arena_block *block;
	size_t used; /* bytes handed out so far */
};

void arena_release(struct arena *arena);
/* Zeroed. */
MEM_RESULT void *arena_alloc(struct arena *arena, size_t size);
MEM_RESULT char *arena_strndup(struct arena *arena, const char *text, size_t len);
/* Takes a heap string, and returns its copy. */
MEM_RESULT char *arena_take(struct arena *arena, char *text);
/* Returns an array with room for one item after its count. Only this function may have made it. */
MEM_RESULT void *arena_grow(struct arena *arena, void *array, size_t count, size_t item_size);
