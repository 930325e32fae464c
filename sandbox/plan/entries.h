/* Changes to a plan's table of entries, while the plan is made and fitted to the host. */
#pragma once

#include "policy/base/path.h"
#include "policy/base/real_path.h"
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
/* Drops the entries strictly below path. */
void entries_clear_below(struct plan *plan, const char *path);
void entries_sort(struct plan *plan);
void entries_release(struct plan *plan);
