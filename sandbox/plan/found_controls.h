/*
 * The control files that are found while a run goes on. No mount holds them: the broker does. Once
 * added, plan_entry_for() gives them as it gives any entry. Safe from any thread.
 */
#pragma once

#include "sandbox/plan/plan.h"

MUST_CHECK struct found_controls *found_controls_new(void);
void found_controls_free(struct found_controls *found);
/* Protects a copy of the entry's path, unless it is not writable or the user opened it by name. */
void found_controls_add(const struct plan *plan, const struct plan_entry *entry, const char *top);
/* Makes the disposable ones that were added for the repository at this top ordinary again. */
void found_controls_forget(const struct plan *plan, const char *top);
/* The one that covers path more closely than the plan's entry does, or else that. found may be
 * NULL. */
const struct plan_entry *found_controls_refine(struct found_controls *found,
					       const struct plan_entry *entry, const char *path);
/*
 * Whether git takes a folder, which is not in a .git, for a repository's own: a bare or a separate
 * one. With coming, whether that name is one that git looks for, and the others are there.
 */
bool found_controls_is_git_folder(const char *folder, const char *coming);
/* Adds the paths of the guarded entries, the plan's too, that lie strictly below a folder. */
void found_controls_list_below(const struct plan *plan, const char *folder, bool with_disposable,
			       struct strlist *paths);
