/* The file system as the sandbox sees it. Immutable once made; safe from any thread. */
#pragma once

#include "sandbox/supervisor/broker/call.h"

struct view {
	int root; /* borrowed */
};

enum { VIEW_FD_PATH_SIZE = sizeof("/proc/self/fd/2147483647") };

/* The path as an absolute text, with nothing resolved; NULL if it starts from no folder. */
MUST_CHECK char *view_spell(const struct call *call, const struct call_path *path);
/* The name under which calls that take no O_PATH descriptor reach its file. Returns path. */
const char *view_fd_path(int fd, char path[VIEW_FD_PATH_SIZE]);
