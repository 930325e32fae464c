/* What a trapped call would change beyond the boundary, given the files as they are now. */
#pragma once

#include "policy/action.h"
#include "sandbox/supervisor/broker/pinned_path.h"

/* One change that must be granted. */
struct file_change {
	enum file_op op;
	const struct pinned_path *pinned;
	bool whole;       /* a folder comes or goes with all that is, or will be, in it */
	bool redirects;   /* a link or a moved folder will change what names below the path mean */
	const char *link; /* the text of a symbolic link that is to be made, or NULL */
};

/* Must not be moved, as its changes point into it. */
struct crossing {
	const struct trapped_call *call;
	struct pinned_path paths[2]; /* one for each of the call's paths */
	struct file_change changes[2];
	size_t change_count;
	const char *closed; /* a path that no verdict opens, if the call failed on one */
};

/*
 * paths are the call's, resolved. Returns 0 if the broker could perform the call once the changes
 * are granted; otherwise the call's answer, for which nobody is asked. Always release it.
 */
MUST_CHECK int crossing_init(struct crossing *crossing, const struct trapped_call *call,
			     char *const *paths, int root, const struct plan *plan);
void crossing_release(struct crossing *crossing);

struct grants;

/*
 * Carries out a crossing whose changes are all granted, and notes in the grants, which are locked,
 * what it made. Returns the call's answer. Gives the calling thread a umask of its own.
 */
MUST_CHECK int crossing_perform(const struct crossing *crossing, struct grants *grants);
