#include "policy/base/mem.h"

void *mem_checked(void *memory)
{
	if (!memory) {
		fputs("approvd: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *mem_alloc(size_t size)
{
	return mem_checked(calloc(1, size ? size : 1));
}

void *mem_resize(void *array, size_t count, size_t item_size)
{
	return mem_checked(reallocarray(array, count ? count : 1, item_size));
}

void *mem_grow(void *array, size_t count, size_t *capacity, size_t item_size)
{
	if (count >= *capacity) {
		*capacity = count < 4 ? 8 : count * 2;
		array = mem_resize(array, *capacity, item_size);
	}
	memset((char *)array + count * item_size, 0, item_size);
	return array;
}

char *mem_strdup(const char *text)
{
	return mem_checked(strdup(text));
}

char *mem_strndup(const char *text, size_t len)
{
	return mem_checked(strndup(text, len));
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return mem_checked(text);
}
