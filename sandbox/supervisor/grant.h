/*
 * What one command has been allowed and refused. Hold the lock from the look-up until the answer is
 * added, so that a command's parallel requests share one review.
 */
#pragma once

#include "policy/action.h"

enum grant_answer { GRANT_UNASKED, GRANT_REFUSED, GRANT_ALLOWED };

struct grants;

MUST_CHECK struct grants *grants_new(void);
/* Counted references; these two need no lock. grants_drop() accepts NULL. */
struct grants *grants_keep(struct grants *grants);
void grants_drop(struct grants *grants);

void grants_lock(struct grants *grants);
void grants_unlock(struct grants *grants);

enum grant_answer grants_find_host(const struct grants *grants, const char *host, int port);
void grants_add_host(struct grants *grants, const char *host, int port, bool allowed);
