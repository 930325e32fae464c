/* What a command's standing grants cover. The caller has locked them. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"
#include "sandbox/supervisor/broker/gitdir.h"

struct ask;
struct command;

struct permit {
	const struct plan *plan;
	const struct view *view;
	const char *home; /* resolved; no subtree reaches it */
	struct ask *ask;
	const struct command *command;
};

/* The crossing's first need that no grant covers, or NULL. */
const struct need *permit_find_lack(const struct permit *permit, const struct crossing *crossing);
bool permit_covers(const struct permit *permit, const struct need *need);
/* Whether this operation was lately refused on a subtree around it. */
bool permit_was_refused(const struct permit *permit, const struct need *need);
/* Call it once a crossing is performed: what could be deleted still can be where it was moved. */
void permit_follow_move(const struct permit *permit, const struct crossing *crossing);

/* Where the need lies in a repository, less what there is no call to guard. */
struct gitdir permit_find_gitdir(const struct permit *permit, const struct need *need);
/* Whether a grant on this folder's subtree could reach the need. */
bool permit_may_span(const struct permit *permit, const char *folder, const struct need *need);
/*
 * If the crossing only gives an outside file a free and ordinary name, the path under which a
 * FILE_RENAME grant for just that move is kept, for the caller to free; or NULL.
 */
MUST_CHECK char *permit_name_move(const struct permit *permit, const struct crossing *crossing);
