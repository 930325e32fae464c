/* Where a path lies in a repository's own folder. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

struct plan;

/* Both are lengths of leading parts of the path; 0 means that there is none. */
struct gitdir {
	size_t root;
	/* Its hooks, config or commondir, or a submodule's: what makes git run other programs. */
	size_t control;
};

/* redirects says that a link or a moved folder is to be put at path. */
struct gitdir gitdir_find(const struct plan *plan, const char *path, bool redirects);
