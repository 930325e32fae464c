/* Changes to a plan's table of entries, while the plan is made and fitted to the host. */
#pragma once

#include "policy/base/real_path.h"
#include "policy/config/paths.h"
#include "sandbox/plan/plan.h"

/* The entry for exactly this path, or NULL. Valid, as all entries are, until the next change. */
struct plan_entry *entries_find(const struct plan *plan, const char *path);
/* The entry that covers the folder in which path lies. */
const struct plan_entry *entries_around(const struct plan *plan, const char *path);
/* Adds an entry, or replaces the one for that path. */
struct plan_entry *entries_put(struct plan *plan, const char *path, uint32_t type,
			       enum plan_access access, enum plan_origin origin);
/* Makes the links on the way to a path visible where they would be hidden. */
void entries_show_links(struct plan *plan, const struct real_path *real);
/*
 * Closes or protects a path, and keeps the links on the way from being replaced. Never widens.
 * A built-in restriction yields to a flag that names that exact path.
 */
void entries_restrict(struct plan *plan, const char *base, const char *path,
		      enum plan_access access, enum plan_origin origin);
/* The same, for a path that has been looked up. */
void entries_restrict_real(struct plan *plan, const struct real_path *real, enum plan_access access,
			   enum plan_origin origin);
/* Drops the entries strictly below path. */
void entries_clear_below(struct plan *plan, const char *path);
void entries_sort(struct plan *plan);
/* A link on the way that an earlier run could have put there, in one of the folders. */
const char *entries_find_planted_link(const struct real_path *real, const struct strlist *folders);
/* For a path in a worktree, the same in the workspace, for the caller to free; else NULL. */
MUST_CHECK char *worktrees_find_namesake(const struct plan *plan, const char *path);

/* A plan with no entries yet, for a command that runs beside the parent's sandbox. */
MUST_CHECK struct plan *plan_derive(const struct plan *parent);
/* Takes such a plan once it has its entries. */
MUST_CHECK int plan_finish_derived(struct plan **result, struct plan *plan, const char *cwd,
				   struct error *err);

/* What follows are steps of plan_new(), in its order. */

void closed_paths_add_credentials(struct plan *plan, const char *home,
				  const struct strlist *of_agents);
/* Opens what an agent needs, except where the profile denies it. */
void opened_paths_add_preset(struct plan *plan, const struct plan_preset *preset);
void opened_paths_add_sockets(struct plan *plan, const struct strlist *sockets);
/* Makes .git and the agents' control files read-only. */
void control_files_protect(struct plan *plan, const struct config_paths *paths,
			   const struct plan_protections *agents, const struct plan_preset *preset);
/* Notes where the agent keeps worktrees, if the workspace is writable. */
void worktrees_add(struct plan *plan, const struct strlist *patterns);
/* Closes what the deny patterns match now. */
MUST_CHECK int closed_paths_add_globs(struct plan *plan, const struct config_paths *paths,
				      struct error *err);
/* Closes approvd's configuration and state, and protects its programs. Nothing overrides this. */
void closed_paths_add_own(struct plan *plan, const struct config *config,
			  const struct plan_preset *preset);
