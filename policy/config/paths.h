/*
 * What the sandbox mode or the permission profile, with --read and --read-write, says of each
 * path, for one working folder. This is the user's part of the boundary: credential stores, control
 * files and an agent's preset come on top. Does no I/O and follows no link; safe from any thread.
 */
#pragma once

#include "policy/config/config.h"

enum path_access { PATH_DENY, PATH_READ, PATH_WRITE };

struct path_rule {
	char *path; /* absolute; for a glob, the folder that it starts from */
	char *glob; /* NULL, or a pattern relative to path. Only a deny rule has one. */
	enum path_access access;
	bool named;     /* the user gave this very path, so it may be $HOME or a credential store */
	bool temporary; /* /tmp or $TMPDIR */
};

struct config_paths {
	struct strlist workspace; /* the working folder, then the added roots */
	/*
	 * Sorted so that a later rule overrides an earlier: folders before what is in them, one
	 * rule for a path, globs last. What no rule covers cannot be read; most profiles start with
	 * "/". A path need not exist.
	 */
	struct path_rule *rules;
	size_t count;
	size_t capacity;
	int glob_max_depth; /* how deep to look for files that a glob denies; 0 is no limit */
};

/* cwd is absolute. */
void config_paths_init(struct config_paths *paths, const struct config *config, const char *cwd);
void config_paths_release(struct config_paths *paths);
/* The rule that decides an absolute, normalised path, or NULL. */
const struct path_rule *config_paths_find(const struct config_paths *paths, const char *path);
/* Whether the rule covers path: it is what the rule names or matches, or lies below that. */
bool path_rule_covers(const struct path_rule *rule, const char *path);
/* Checks one entry of a profile: a special or absolute path, what lies below it, and the access. */
MUST_CHECK int config_paths_check(const char *anchor, const char *below, const char *access,
				  struct error *err);
