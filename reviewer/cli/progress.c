#include "reviewer/cli/progress.h"

#include <unistd.h>

void progress_wipe(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void progress_advance(void *arg)
{
	static const char full[] = "##############################";
	struct progress *progress = arg;
	int width = (int)sizeof(full) - 1;

	if (++progress->done >= progress->total)
		progress_wipe();
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r[%-*.*s] %zu/%zu", width,
			(int)(progress->done * (size_t)width / progress->total), full,
			progress->done, progress->total);
}
