/* The files that an agent's own tool would read or edit. Looks at the disk. */
#pragma once

#include "sandbox/agents/adapter.h"

/*
 * Adds their paths, with links resolved. text is the member of the tool's input that names them.
 * False if an agent might take it to mean other files, so that the call must be judged as it is.
 */
MUST_CHECK bool tool_paths_find(struct strlist *paths, enum tool_class class, const char *cwd,
				const char *text);
