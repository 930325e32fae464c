/*
 * What an escalated command takes from places that the sandbox can write. The sandbox goes on
 * running, so no look at the disk vouches for these, and no rule may.
 */
#pragma once

#include "policy/action.h"
#include "policy/base/strlist.h"

struct config;
struct plan;

/* Zeroed is empty. */
struct footing {
	bool only_reads; /* workspace files and nothing else, so it needs nothing from outside */
	char *doubt;     /* why no rule or earlier allow is to settle it, or NULL */
	/* The launcher's PATH. Folders that the sandbox can write stay only if doubt tells of one.
	 */
	char *search_path;
};

void footing_init(struct footing *footing, const struct action *action, const struct plan *plan,
		  const struct config *config);
void footing_release(struct footing *footing);
/* Fills an empty list with the launcher's environment, and that PATH. */
void footing_environment(const struct footing *footing, struct strlist *env);
