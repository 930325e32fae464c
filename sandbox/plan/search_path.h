/*
 * Where programs that run outside look for code, less what the sandbox could choose for them. Looks
 * at the disk.
 */
#pragma once

#include "policy/base/strlist.h"

struct plan;

/* Whether the sandbox could leave a program in this folder, or make its name lead elsewhere. */
bool search_path_is_exposed(const struct plan *plan, const char *folder);
/* Whether NAME=value is a list of folders with programs, libraries or modules. */
bool search_path_is_variable(const char *variable);
/* Adds NAME=value to an environment. If it is such a list, exposed folders are left out. */
void search_path_add_guarded(struct strlist *env, const struct plan *plan, const char *variable);
