/* Where a path lies in a repository's own folder. Safe from any thread. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"

/* Both are lengths of leading parts of the path; 0 means that there is none. */
struct gitdir {
	size_t root;
	/* Its hooks, config or commondir, or a submodule's: what makes git run other programs. */
	size_t control;
};

struct gitdir gitdir_find(const struct plan *plan, const struct need *need);
