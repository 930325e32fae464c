/* The crossings for an agent's worktrees that need no review. See sandbox/plan/worktrees.c. */
#pragma once

#include "sandbox/supervisor/broker/crossing.h"

struct commands;

/* Whether it changes what would be an ordinary file in the workspace. */
bool worktree_is_ordinary(const struct plan *plan, const struct file_change *change);
/* Whether all its changes are such, or the agent itself is making or removing a worktree. */
bool worktree_allows(const struct plan *plan, struct commands *commands,
		     const struct crossing *crossing);
