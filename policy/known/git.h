/* What approvd knows of git's own folder and command line. No I/O; safe from any thread. */
#pragma once

/*
 * inner is a path from a repository's own folder. Returns the length of its start that names a
 * control file, which makes git run other programs: hooks, config and their like. Otherwise 0.
 */
size_t git_control_length(const char *inner);
/* Whether inner lies where git keeps the folders of submodules and worktrees. */
bool git_holds_repositories(const char *inner);
/* Where a ".git" or "commondir" file with this text leads, for the caller to free; or NULL. */
MUST_CHECK char *git_pointer_target(const char *name, const char *text);

/* An option that comes before the subcommand. */
struct git_option {
	const char *name;
	bool takes_value;
	enum { GIT_CHANGES_REPOSITORY, GIT_SETS_CONFIG, GIT_CHANGES_FOLDER, GIT_HARMLESS } effect;
};

/* The row for a word such as "-C" or "--git-dir=x", or NULL. */
const struct git_option *git_find_option(const char *word);
/* Whether the word is such an option, and the next word is its value. */
bool git_option_takes_next(const char *word);
