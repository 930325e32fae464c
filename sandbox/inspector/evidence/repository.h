/* A git repository, read from its files. git itself is never run: its configuration names programs.
 */
#pragma once

#include "sandbox/inspector/evidence/evidence.h"

struct repository {
	const struct evidence_view *view;
	char *top;        /* of the working tree; NULL outside a repository, as are the next two */
	char *git_dir;    /* has HEAD and the index */
	char *common_dir; /* has the configuration and the hooks */
	/* The user's and the repository's, by "section.Subsection.key". Includes are not followed.
	 */
	json_t *settings;
	json_t *remotes; /* name -> URL, without its credentials */
};

/* Finds the repository at or above folder. view may be NULL. */
void repository_init(struct repository *repository, const char *folder,
		     const struct evidence_view *view);
void repository_release(struct repository *repository);
/* name has its section and key in lower case. NULL if it is not set. */
const char *repository_setting(const struct repository *repository, const char *name);
/* The folder of its hooks, for the caller to free; or NULL. */
MUST_CHECK char *repository_hooks(const struct repository *repository);
/* Sets "repository", "branch", "upstream" and "remotes" in an object. */
void repository_describe(const struct repository *repository, json_t *out);
