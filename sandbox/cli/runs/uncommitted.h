/* Which of the files that a run deleted held work that git did not have. */
#pragma once

#include "sandbox/cli/runs/run_summary.h"

struct plan;

struct uncommitted {
	/* Untracked or modified before the run, and not ignored. A repository is its .git. */
	struct strlist paths;
	bool is_partial; /* not every deleted file was checked, so there may be more */
};

/*
 * It may stop once it has more than `enough`. It starts git only if a file of a repository was
 * deleted, and forks to do so: call it when no other thread runs. Release the paths.
 */
void uncommitted_find(struct uncommitted *found, const struct run_summary *summary,
		      const struct plan *plan, size_t enough);
