/* What a command's standing grants cover. The caller has locked them. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"

struct ask;
struct command;

/* Where a path lies in a repository's own folder. Both are lengths of leading parts of the path; 0
 * means that there is none. */
struct gitdir {
	size_t root;
	/* Its hooks, config or commondir, or a submodule's: what makes git run other programs. */
	size_t control;
};

struct grant_match {
	const struct plan *plan;
	int root;
	const char *home; /* resolved; no subtree reaches it */
	struct ask *ask;
	const struct command *command;
};

/* The crossing's first change that no grant covers, or NULL. */
const struct file_change *grant_match_find_ungranted(const struct grant_match *match,
						     const struct crossing *crossing);
bool grant_match_covers(const struct grant_match *match, const struct file_change *change);
/* Whether this operation was lately refused on a subtree around it. */
bool grant_match_was_refused(const struct grant_match *match, const struct file_change *change);
/* Call it once a crossing is performed: what could be deleted still can be where it was moved. */
void grant_match_follow_move(const struct grant_match *match, const struct crossing *crossing);

/* Where the change lies in a repository, with no control file if that needs no guard. */
struct gitdir grant_match_find_gitdir(const struct grant_match *match,
				      const struct file_change *change);
/* Whether a grant on this folder's subtree could reach the change. */
bool grant_match_may_span(const struct grant_match *match, const char *folder,
			  const struct file_change *change);
/*
 * If the crossing only gives an outside file a free and ordinary name, the path under which a
 * FILE_RENAME grant for just that move is kept, for the caller to free; or NULL.
 */
MUST_CHECK char *grant_match_name_move(const struct grant_match *match,
				       const struct crossing *crossing);
