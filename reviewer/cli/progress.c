#include "reviewer/cli/progress.h"

#include <unistd.h>

void progress_advance(void *arg)
{
	static const char full[] = "##############################";
	struct progress *progress = arg;
	int width = (int)sizeof(full) - 1;

	progress->done++;
	if (!isatty(STDERR_FILENO))
		return;
	if (progress->done >= progress->total)
		fputs("\r\033[K", stderr);
	else
		fprintf(stderr, "\r[%-*.*s] %zu/%zu", width,
			(int)(progress->done * (size_t)width / progress->total), full,
			progress->done, progress->total);
}
