/* A PATH for programs that run outside, where the sandbox must not choose them. Looks at the disk.
 */
#pragma once

#include "policy/base/compiler.h"

struct plan;

/* Whether the sandbox could leave a program in this folder, or make its name lead elsewhere. */
bool search_path_is_exposed(const struct plan *plan, const char *folder);
/* search_path, which may be NULL, without such folders. The caller frees it. */
MUST_CHECK char *search_path_guard(const struct plan *plan, const char *search_path);
