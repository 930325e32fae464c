/* What `undo` and `diff` are asked about: one run, the steps since one, and some paths. */
#pragma once

#include "policy/journal/run_changes.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/undo/later_runs.h"

/* How much of a run's id is shown. */
#define SHORT_ID "%.8s"

struct selection {
	struct past_run *run;
	int lock; /* shared, on its log, so that it does not expire */
	char *cwd;
	struct strlist paths;
	struct change_scope scope;
	/* All that those steps noted: also what is unchanged, or under none of the paths. */
	struct run_changes changes;
	struct map names; /* by file_key(), a strlist of the paths that held that regular file */
	struct later_runs later;
	struct map kept_later; /* present.c's index of what those have kept */
	bool inodes_hold;      /* false once the workspace has been copied */
};

/* Reads "[RUN] [--FLAG] [--since STEP] [-- PATH...]". Release the selection also on failure. */
MUST_CHECK int selection_init(struct selection *selection, struct command_line *line,
			      const char *flag_name, bool *flag, struct error *err);
void selection_release(struct selection *selection);
/* The path as the user would type it; borrowed from it. */
const char *selection_show(const struct selection *selection, const char *path);

enum { FILE_KEY_SIZE = 40 };
const char *file_key(char key[FILE_KEY_SIZE], const struct file_state *state);
