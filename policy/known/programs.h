/* Shells, and the folders of the system's own programs. */
#pragma once

/* name has no folder. */
bool programs_is_shell(const char *name);
/* Whether a program is named without a folder, or lies in one where the system keeps its own. */
bool programs_is_system(const char *program);
