/* Passes piped input on to an agent through a pipe of our own, and notes it as the user's words. */
#pragma once

#include "policy/base/error.h"

struct feed;
struct words;

/* *input becomes the pipe's reading end, which the feed owns. */
MUST_CHECK struct feed *feed_new(struct words *words, int *input, struct error *err);
/* Starts a thread that reads stdin. */
MUST_CHECK int feed_start(struct feed *feed, struct error *err);
void feed_free(struct feed *feed);
