/*
 * Paths as text, where approvd keeps its files, and simple calls on a path. Results are heap
 * strings for the caller. real_path.h follows links.
 */
#pragma once

#include "policy/base/error.h"

#include <time.h>

/*
 * path made absolute against base, without ".", "..", or doubled or trailing slashes. Links are
 * not followed. base may be NULL when path is absolute.
 */
MUST_CHECK char *path_resolve(const char *base, const char *path);
/* Whether path is folder or lies below it. Both are as path_resolve() returns them. */
bool path_within(const char *path, const char *folder);
/* What follows the last slash; borrowed from path. */
const char *path_name(const char *path);
/* Cuts the last part off an absolute path. False if it was "/". */
bool path_go_up(char *path);

/* $HOME when it is absolute, else the account's home folder, else "/". */
MUST_CHECK char *path_home(void);
MUST_CHECK char *path_in_home(const char *rest);
/* As path_resolve(), with a leading ~ as the home folder. */
MUST_CHECK char *path_expand(const char *base, const char *path);
/* The value of an environment variable when it is absolute, else in_home below the home folder. */
MUST_CHECK char *path_from_env(const char *variable, const char *in_home);
/* name, which may be "", in approvd's folder under $XDG_STATE_HOME or $XDG_CONFIG_HOME. */
MUST_CHECK char *path_state(const char *name);
MUST_CHECK char *path_config(const char *name);

/* For an absolute path that was not found. Fails if a dangling symlink on the way is the cause. */
MUST_CHECK int path_check_absent(const char *path, struct error *err);
/* Makes a folder and its missing parents, for the owner alone. */
MUST_CHECK int path_make_folders(const char *path, struct error *err);
/*
 * Replaces a file's content in one step, or makes the file and its folders. It keeps its mode, and
 * a link to it, as into a folder of dotfiles, stays a link.
 */
MUST_CHECK int path_replace_file(const char *path, const char *text, struct error *err);
/* Removes a tree, read-only folders too, as far as it can. Follows no link and enters no mount. */
void path_remove_tree(const char *path);
/* The same for each entry of folder, but hidden ones, that has this prefix and is older. */
void path_remove_old(const char *folder, const char *prefix, time_t seconds);
/* A link's text; NULL if path is no link. */
MUST_CHECK char *path_read_link(const char *path);
/* Closes fd unless it is -1, and leaves errno alone. */
void fd_close(int fd);
/*
 * An O_PATH descriptor for a resolved path in the tree at root, which is AT_FDCWD for the host's.
 * A link in the last part is opened itself; one on the way fails with ELOOP.
 */
MUST_CHECK int path_open(int root, const char *path);
