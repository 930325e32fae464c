/* The stdin of an agent's run, which may hold the user's prompt. */
#pragma once

#include "policy/base/worker.h"

struct asker_client;

struct input {
	struct asker_client *asker;
	size_t noted; /* bytes */
	int pipe[2];  /* by which the command gets it, or -1 */
	struct worker copier;
};

#define INPUT_INIT ((struct input){ .pipe = { -1, -1 } })

/*
 * Sees that stdin will be noted as the user's words, and sets *fd to what the command must read.
 * With shares_file, a file is passed on as it is.
 */
MUST_CHECK int input_prepare(struct input *input, struct asker_client *asker, bool shares_file,
			     int *fd, struct error *err);
/* Call it after the launch. */
MUST_CHECK int input_start(struct input *input, struct error *err);
void input_release(struct input *input);
