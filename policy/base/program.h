/* Finds a program as a shell does. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

/*
 * The absolute path of the executable file that name means in cwd, for the caller to free; or NULL.
 * Links are not followed in the result. search_path is a PATH, and may be NULL.
 */
MUST_CHECK char *program_find(const char *name, const char *search_path, const char *cwd);
