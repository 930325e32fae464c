/* A progress bar on stderr, drawn only when that is a terminal. */
#pragma once

#include "policy/base/compiler.h"

struct progress {
	size_t done;
	size_t total;
};

/* Counts one more, and wipes the bar after the last. Takes a struct progress, to be a callback. */
void progress_advance(void *progress);
/* Takes the bar off the screen, until it next advances. */
void progress_wipe(void);
