/* Fills as many bytes as its argument says of 16, then prints a variable that it never set. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only level 3 of _FORTIFY_SOURCE follows a size that is not a constant. */
static volatile size_t room = 16;

__attribute__((noinline)) static long use_stack(long value)
{
	long slot;
	long *volatile pointer = &slot;

	if (value)
		*pointer = value;
	return *pointer; /* NOLINT(clang-analyzer-core.uninitialized.UndefReturn) */
}

int main(int argc, char **argv)
{
	char *bytes = malloc(room);
	volatile long value = 1;

	if (argc != 2 || !bytes)
		abort();
	memset(bytes, 1, strtoul(argv[1], NULL, 10));
	value = use_stack(bytes[0]) - 1;
	printf("%ld\n", use_stack(value));
	free(bytes);
	return 0;
}
