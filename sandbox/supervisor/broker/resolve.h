/* The file system as the sandbox sees it. Immutable once made; safe from any thread. */
#pragma once

#include "sandbox/supervisor/broker/call.h"

struct view {
	int root; /* borrowed */
};

enum { VIEW_FD_PATH_SIZE = sizeof("/proc/self/fd/2147483647") };

/* The path as an absolute text, with nothing resolved; NULL if it starts from no folder. */
MUST_CHECK char *view_spell(const struct call *call, const struct call_path *path);
/*
 * An absolute text with its links resolved as they are inside; the last part need not exist, and
 * is followed only on request. NULL if it leads nowhere. The caller frees both results.
 */
MUST_CHECK char *view_resolve(const struct view *view, const char *text, bool follow);
/* O_PATH, for the caller to close, of a resolved path; -1 with errno if a link is in its way. */
MUST_CHECK int view_open(const struct view *view, const char *path);
/* The same on the host. */
MUST_CHECK int view_open_on_host(const char *path);
/* The name under which calls that take no O_PATH descriptor reach its file. Returns path. */
const char *view_fd_path(int fd, char path[VIEW_FD_PATH_SIZE]);
