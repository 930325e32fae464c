/* Kinds of programs, the folders of the system's own, and where build tools keep their caches. */
#pragma once

#include "policy/base/strlist.h"

/* name has no folder. */
bool programs_is_shell(const char *name);
/* Whether an option of a shell takes the next word as its value. */
bool programs_shell_option_takes_next(const char *word);
/* Whether it runs the program that an operand names within its own process, with no exec. */
bool programs_is_interpreter(const char *name);
/* Whether its first operand is a file or a URL, and never a subcommand or a script. */
bool programs_has_one_job(const char *name);
/* Whether a program is named without a folder, or lies in one where the system keeps its own. */
bool programs_is_system(const char *program);
/* Whether a program runs code from the project in its folder, though no argument names a file. */
bool programs_load_project(const char *name);

struct tool_cache {
	const char *path;     /* from the home folder */
	const char *variable; /* moves it; NULL if no variable does */
	const char *settings; /* the names in it that are no cache, between spaces; or NULL */
};

/* Ends with a zeroed row. */
extern const struct tool_cache tool_caches[];
