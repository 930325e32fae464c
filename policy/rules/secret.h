/* File names that usually hold credentials. Reading one is never routine. */
#pragma once

#include "policy/base/compiler.h"

/* Whether any name along a relative path is such a name. */
bool secret_in_path(const char *path);
/* Whether a pattern could match one: it is safe only if it ends in an ordinary extension. */
bool secret_in_pattern(const char *pattern);
