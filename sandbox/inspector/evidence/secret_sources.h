/* Finds the workspace's secret files, and lists their values as plan/secret_list.h does. */
#pragma once

#include "sandbox/inspector/evidence/evidence.h"

enum {
	SECRET_SOURCES_MAX_FILES = 32,
	SECRET_SOURCES_MAX_FOLDERS = 64,   /* of one search, the shallowest first */
	SECRET_SOURCES_MAX_ENTRIES = 4096, /* of those folders together */
};

/* Adds the paths of the secret files near the top of the workspace, or with !deep only at it. */
void secret_sources_find_files(struct strlist *paths, const struct plan *plan, bool deep);
/* Adds the values in those files that the view does not close, and those of the agent's login. */
void secret_sources_read_files(json_t *values, const struct strlist *paths,
			       const struct evidence_view *view);
/* Both, with variables, dotfiles and patterns, for a process that has the user's authority. */
MUST_CHECK struct known_secrets *
secret_sources_gather(const struct plan *plan, const struct config *config, struct error *err);

/*
 * named_secrets.c: adds each secret file that exists, and whose content the action may show by
 * naming it: those of the workspace, and the agent's login.
 */
void named_secrets_find(struct strlist *paths, const struct action *action,
			const struct script *script, const struct evidence_view *view);
/* The same for a pattern that selects the files of a search below a folder. */
void named_secrets_match(struct strlist *paths, const char *pattern, const char *folder,
			 const struct evidence_view *view);
