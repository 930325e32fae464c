/* Allocation that cannot fail: inputs are bounded, so running out of memory aborts. Use free(). */
#pragma once

#include "policy/base/compiler.h"

#define MEM_RESULT __attribute__((warn_unused_result, returns_nonnull))

/* Zeroed. */
MEM_RESULT void *mem_alloc(size_t size);
/* Resizes an array, which may be NULL, to count items. New items are not zeroed. */
MEM_RESULT void *mem_resize(void *array, size_t count, size_t item_size);
/* Makes room for one more item after the first count, doubling *capacity, and zeroes that item. */
MEM_RESULT void *mem_grow(void *array, size_t count, size_t *capacity, size_t item_size);
MEM_RESULT char *mem_strdup(const char *text);
MEM_RESULT char *mem_strndup(const char *text, size_t len);
MEM_RESULT PRINTF_LIKE(1, 2) char *mem_printf(const char *format, ...);
/* Passes on the result of a library's allocator, aborting if it is NULL. */
MEM_RESULT void *mem_checked(void *memory);
