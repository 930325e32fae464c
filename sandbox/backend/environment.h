/* The command's environment: the launcher's, less its secrets, plus what the sandbox needs. */
#pragma once

#include "sandbox/backend/plan.h"

/* Above the range that Linux hands out, so that no server inside is likely to want it. */
enum { ENVIRONMENT_PROXY_PORT = 61080 };

/* variable is NAME=value. */
bool environment_withholds(const struct plan *plan, const char *variable);
/* Fills an empty list. control_name may be "". */
void environment_build(struct strlist *env, const struct plan *plan, char *const *inherited,
		       const char *control_name);
