/* Prunes the store of what is past its age: at the start, then hourly. Loop thread only. */
#pragma once

#include "reviewer/engine/clerk.h"

struct retention;

/* clerk is the writing one. With 0 days nothing is ever removed. */
MUST_CHECK struct retention *retention_new(struct loop *loop, struct clerk *clerk, int64_t days);
/* Whether the clerk has its batch. */
bool retention_busy(const struct retention *retention);
/* Only when it is not busy. */
void retention_free(struct retention *retention);
