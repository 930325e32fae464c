/* The parts of a plan's file boundary, in the order in which plan_new() applies them. */
#pragma once

#include "policy/config/paths.h"
#include "sandbox/plan/entries.h"

/* What the mode, the profile and the flags say. Sets plan.workspace. */
MUST_CHECK int allowed_paths_add_rules(struct plan *plan, const struct config_paths *paths,
				       const char *home, struct error *err);
/*
 * Adds an ORIGIN_CACHE entry for each package or build cache that would be read-only. Inside, it
 * reads as the host's copy and writes to a layer of the workspace's, so a build needs no review and
 * cannot poison the host's cache.
 */
void caches_plan(struct plan *plan, const char *home);
void closed_paths_add_credentials(struct plan *plan, const char *home,
				  const struct strlist *of_agents);
/* Opens what an agent needs, and the allowed sockets, except where the profile denies it. */
void allowed_paths_add_preset(struct plan *plan, const struct plan_preset *preset);
void allowed_paths_add_sockets(struct plan *plan, const struct strlist *sockets);
/* Makes .git and the agents' control files read-only. */
void control_files_protect(struct plan *plan, const struct config_paths *paths,
			   const struct plan_protections *agents, const struct plan_preset *preset);
/* Closes what the deny patterns match now. */
MUST_CHECK int closed_paths_add_globs(struct plan *plan, const struct config_paths *paths,
				      struct error *err);
/* Closes approvd's configuration and state, and protects its programs. Nothing overrides this. */
void closed_paths_add_own(struct plan *plan, const struct config *config,
			  const struct plan_preset *preset);

/* For the launch: sets the variable of each unwritable cache to a folder in plan.own_cache. */
void caches_redirect(struct plan *plan);
/* Without overlays: leaves the host's caches read-only, and points each tool at an empty one. */
void caches_drop_overlays(struct plan *plan);
