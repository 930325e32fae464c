/* How a question is put to a program. claude and codex are run with no tools and no hooks. No I/O.
 */
#pragma once

#include "policy/config/model_choice.h"
#include "reviewer/model/answer.h"

/* Where the program finds the side file: beside the empty folder that it runs in. */
#define INVOCATION_SIDE_FILE "side.json"

struct invocation {
	struct strlist argv;
	struct buf input;
	struct buf side_file;
};

void invocation_init(struct invocation *invocation, const struct model_choice *choice,
		     const struct question *question);
void invocation_release(struct invocation *invocation);
