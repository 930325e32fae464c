/* Passes piped input on to an agent through a pipe of our own, and notes it as the user's words. */
#pragma once

#include "policy/base/error.h"

struct piped_input;
struct user_input;

/* *input becomes the pipe's reading end, which the feed owns. */
MUST_CHECK struct piped_input *piped_input_new(struct user_input *user_input, int *input,
					       struct error *err);
/* Starts a thread that reads stdin. */
MUST_CHECK int piped_input_start(struct piped_input *piped, struct error *err);
void piped_input_free(struct piped_input *piped);
