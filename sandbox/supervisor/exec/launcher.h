/* Finds an agent with no hook behind what only starts it: timeout, uv run, npx or a script. */
#pragma once

#include "sandbox/supervisor/exec/image.h"

/* Whether parent, which counts as the agent so far, is a launcher that goes on as image. */
bool launcher_hands_over(const struct image *parent, const struct image *image);
