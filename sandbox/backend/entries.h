/* Building a plan's table of entries. Only the plan's own modules use this. */
#pragma once

#include "sandbox/backend/plan.h"

enum { LOCATION_MAX_LINKS = 40 };

/* Where a path leads on disk. */
struct location {
	char *path;           /* with every link resolved; it need not exist */
	uint32_t type;        /* S_IFMT bits, or 0 */
	struct strlist links; /* those that were followed, each by its own resolved path */
};

/* base has no link in it, and may be NULL when path is absolute. */
void location_init(struct location *location, const char *base, const char *path);
void location_release(struct location *location);
/* The path of such a place, for the caller. */
MUST_CHECK char *location_path(const char *base, const char *path);
/* A link's text, for the caller; NULL if path is no link. */
MUST_CHECK char *location_link_text(const char *path);
/* Cuts the last part off an absolute path. False if it was "/". */
bool location_go_up(char *path);

/* The entry for exactly this path, or NULL. Valid, as all entries are, until the next change. */
struct plan_entry *entries_find(const struct plan *plan, const char *path);
/* The entry that covers the folder in which path lies. */
const struct plan_entry *entries_around(const struct plan *plan, const char *path);
/* Adds an entry, or replaces the one for that path. */
struct plan_entry *entries_put(struct plan *plan, const char *path, uint32_t type,
			       enum plan_access access, enum plan_origin origin);
/* Makes the links on the way to a place visible where they would be hidden. */
void entries_show_links(struct plan *plan, const struct location *location);
/*
 * Closes or protects a place, and keeps the links on the way from being replaced. Never widens.
 * A built-in restriction yields to a grant that names the very path.
 */
void entries_restrict(struct plan *plan, const char *base, const char *path,
		      enum plan_access access, enum plan_origin origin);
/* Drops the entries strictly below path. */
void entries_clear_below(struct plan *plan, const char *path);
void entries_sort(struct plan *plan);
void entries_release(struct plan *plan);
