/* A git repository, read from its files. git is never run: its configuration names programs. */
#pragma once

#include "sandbox/inspector/evidence/disk.h"

enum { REPOSITORY_MAX_INCLUDES = 64 };

struct repository {
	const struct evidence_view *view;
	char *top;        /* of the working tree; NULL outside a repository, as are the next two */
	char *git_dir;    /* has HEAD and the index */
	char *common_dir; /* has the configuration and the hooks */
	/* The user's and its own, by "section.Subsection.key" in that case. With plain includes. */
	json_t *settings;
	json_t *conditional; /* [name, value] of each setting behind an includeIf, met or not */
	size_t includes;     /* those past REPOSITORY_MAX_INCLUDES are not read */
	json_t *remotes;     /* name -> URL, without its credentials */
};

/* Finds the repository at or above folder. view may be NULL. */
void repository_init(struct repository *repository, const char *folder,
		     const struct evidence_view *view);
void repository_release(struct repository *repository);
/* The folder of its hooks, for the caller to free; or NULL. */
MUST_CHECK char *repository_hooks(const struct repository *repository);
/* Sets "repository", "branch", "upstream" and "remotes" in an object. */
void repository_describe(const struct repository *repository, json_t *out);
/*
 * What would let the sandbox choose a program for git to run in a folder, even as `git status`: the
 * path that the sandbox controls, for the caller to free; or NULL.
 */
MUST_CHECK char *git_exec_paths_find(const char *folder, const struct evidence_view *view);

struct index_entry {
	const char *name; /* below the top of the working tree */
	bool is_submodule;
	bool on_disk; /* a sparse checkout has not left it out */
	uint32_t size, seconds, nanoseconds;
};

/*
 * Visits each entry. Returns 1 if the index may differ from the last commit, 0 if it does not, and
 * -1 if it is missing or damaged, or has more than max_entries.
 */
MUST_CHECK int index_each(const struct repository *repository, size_t max_entries,
			  void (*visit)(const struct index_entry *entry, void *arg), void *arg);
/*
 * Gives "modified", "deleted" and "untracked_or_ignored", each a count with a few names, and
 * "staged" when the index may differ from the last commit. A file that was only touched counts as
 * modified. Gives "incomplete" instead when the index cannot be read or a limit is reached.
 */
MUST_CHECK json_t *index_describe_uncommitted(const struct repository *repository);
