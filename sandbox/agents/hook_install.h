/* approvd's hook as a part of the "hooks" in Claude Code's and Codex's settings. */
#pragma once

#include "sandbox/agents/adapter.h"

enum { HOOK_INSTALL_TIMEOUT_S = 900 }; /* of a hook that is installed for good */

/* The hook's argv as one shell command, for the caller to free. */
MUST_CHECK char *hook_install_line(const struct strlist *hook);

/* How an agent's settings spell the hook's command: a new object, or NULL to leave it out. */
struct hook_install {
	json_t *(*make)(const struct hook_install *entry, const struct event_type *type);
	const struct strlist *argv; /* NULL takes the hook out */
	int64_t timeout_s;
};

/*
 * Makes approvd's hook a group of its own under "hooks" for each event, in the place that it had,
 * or takes it out. The positions of other groups never change, since Codex trusts hooks by them.
 */
MUST_CHECK int hook_install_set(json_t *settings, const struct hook_install *entry,
				struct error *err);
/* The position of approvd's group for an event, or -1. */
int hook_install_find(const json_t *settings, const struct event_type *type);
/* Plans the same for a JSON file. Its settings go to *before and *after, for the caller. */
MUST_CHECK int hook_install_plan(struct file_edits *edits, const char *path,
				 const struct hook_install *entry, json_t **before, json_t **after,
				 struct error *err);
