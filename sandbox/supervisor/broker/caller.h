/* The process that made a held call, which may be far below the command that it belongs to. */
#pragma once

#include "policy/base/strlist.h"
#include "sandbox/supervisor/broker/resolve.h"

/* What cannot be read is left empty. */
struct caller {
	struct strlist argv;
	char *program; /* its executable's name, without the folder; never NULL */
	char *cwd;
};

void caller_init(struct caller *caller, pid_t thread);
void caller_release(struct caller *caller);

bool caller_is_git(const struct caller *caller);
/*
 * The length of the longest leading part of path, itself included, that the caller's arguments
 * name; 0 if there is none. Many files in one folder name that folder.
 */
size_t caller_names(const struct caller *caller, const struct view *view, const char *path);
/* The last path in the same folder as this one that they name, for the caller to free; or NULL. */
MUST_CHECK char *caller_names_beside(const struct caller *caller, const struct view *view,
				     const char *path);
