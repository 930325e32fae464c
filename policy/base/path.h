/* Paths as text, and where approvd keeps its files. Results are heap strings for the caller. */
#pragma once

#include "policy/base/error.h"

/*
 * path made absolute against base, without ".", "..", or doubled or trailing slashes. Links are
 * not followed. base may be NULL when path is absolute.
 */
MUST_CHECK char *path_resolve(const char *base, const char *path);
/* Whether path is folder or lies below it. Both are as path_resolve() returns them. */
bool path_within(const char *path, const char *folder);
/* What follows the last slash; borrowed from path. */
const char *path_name(const char *path);

/* $HOME when it is absolute, else the account's home folder, else "/". */
MUST_CHECK char *path_home(void);
/* The value of an environment variable when it is absolute, else in_home below the home folder. */
MUST_CHECK char *path_from_env(const char *variable, const char *in_home);
/* name, which may be "", in approvd's folder under $XDG_STATE_HOME or $XDG_CONFIG_HOME. */
MUST_CHECK char *path_state(const char *name);
MUST_CHECK char *path_config(const char *name);

/* Makes a folder and its missing parents, for the owner alone. */
MUST_CHECK int path_make_folders(const char *path, struct error *err);
