/* The files that a tool call names. Looks at the disk. */
#pragma once

#include "policy/shell/script.h"
#include "sandbox/inspector/hook/event.h"

/*
 * Adds their paths, with links resolved. text is the member of the tool's input that names them.
 * False if an agent might take it to mean other files, so that the call must be judged as it is.
 */
MUST_CHECK bool tool_paths_find(struct strlist *paths, enum tool_class class, const char *cwd,
				const char *text);
/* Adds to an array the file actions that a reviewer who allows the script has plainly seen. */
void tool_paths_add_named(const struct script *script, json_t *actions);
