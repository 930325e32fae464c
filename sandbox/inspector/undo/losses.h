/* What an action would destroy, and whether the run's journal will keep it. One thread at a time.
 */
#pragma once

#include "sandbox/inspector/evidence/changes.h"

enum { LOSSES_MAX_ENTRIES = 500000, LOSSES_TIMEOUT_MS = 5000 };

/* Zeroed at first. The paths are absolute, with no link on the way, and cover all below them. */
struct losses {
	struct strlist deleted;
	struct strlist overwritten;
	const char
		*unknown; /* why the lists may lack a path, or NULL; it lives as the changes do */
};

void losses_release(struct losses *losses);
void losses_add_deleted(struct losses *losses, const struct evidence_view *view, const char *path);
void losses_add_overwritten(struct losses *losses, const struct evidence_view *view,
			    const char *path);
/* What the part's own program deletes: rm and its like, find, rsync and git clean. */
void losses_add_deletes(struct losses *losses, struct changes *changes, const struct part *part);
/* What it overwrites, also by a redirection; for git, the uncommitted changes. */
void losses_add_writes(struct losses *losses, struct changes *changes, const struct part *part);

/* losses_keeping.c. Both need view->journal. */

enum undoing { UNDOING_UNKNOWN, UNDOING_IMPOSSIBLE, UNDOING_POSSIBLE };

/* Unless it is possible, *why says why. */
enum undoing losses_check_keeping(const struct losses *losses, const struct evidence_view *view,
				  struct error *why);
/*
 * Whether all that is deleted is known, will be kept, and is either ignored or the run's own, with
 * nothing tracked, and no repository or control file that was there before.
 */
bool losses_are_disposable(const struct losses *losses, const struct evidence_view *view);
