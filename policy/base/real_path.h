/* Resolves the links in a path. */
#pragma once

#include "policy/base/strlist.h"

enum { REAL_PATH_MAX_LINKS = 40 };

/* Where a path leads on disk. */
struct real_path {
	char *path;           /* with every link resolved; it need not exist */
	uint32_t type;        /* S_IFMT bits, or 0 */
	struct strlist links; /* those that were followed, each by its own resolved path */
};

/* base has no link in it, and may be NULL when path is absolute. */
void real_path_init(struct real_path *real, const char *base, const char *path);
void real_path_release(struct real_path *real);
/* The path of such a place, for the caller. */
MUST_CHECK char *real_path_of(const char *base, const char *path);
