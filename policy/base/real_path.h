/*
 * Follows the symlinks in a path, one part at a time. The result is a name, true at one moment: to
 * act on it, open it with path_open(), which fails if a link has appeared since. Safe from any
 * thread. Results are heap strings for the caller.
 */
#pragma once

enum { REAL_PATH_MAX_LINKS = 40 };

/* Where a path leads on the host. From a missing part on, it is taken as text. */
struct real_path {
	char *path;
	uint32_t type;        /* S_IFMT bits, or 0 if nothing is there; S_IFLNK after a loop */
	struct strlist links; /* those that were followed, each by its own resolved path */
};

/* base has no link in it, and may be NULL when path is absolute. */
void real_path_init(struct real_path *real, const char *base, const char *path);
void real_path_release(struct real_path *real);
/* The path alone. */
MUST_CHECK char *real_path_of(const char *base, const char *path);

/*
 * Where an absolute path leads for a process whose root is the folder at root; neither ".." nor a
 * link leaves that tree. The last part need not exist, and is followed only on request. NULL if the
 * kernel would not get as far as the last part, or the way leads through one of /proc's links,
 * whose text does not say where they lead.
 */
MUST_CHECK char *real_path_in_root(int root, const char *path, bool follow);
/*
 * The same as that thread would have it, by the text of /proc's links, and from a missing part on
 * as text. Never NULL. It shows what a call may reach, and is no ground for performing one.
 */
MUST_CHECK char *real_path_for_thread(int root, pid_t thread, const char *path, bool follow);
