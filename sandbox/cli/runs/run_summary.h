/* A past run in figures, for the list, the report and the line at exit. */
#pragma once

#include "policy/journal/run_changes.h"

enum { RUN_SHORT_ID_DIGITS = 8 };

/* Only the user's own files are counted as changed. The others are counted beside them. */
enum file_place { PLACE_OWN, PLACE_GIT, PLACE_TEMPORARY };

struct run_summary {
	const struct past_run *run; /* borrowed */
	struct run_changes changes;
	size_t own_files, other_files, losses;
	char *home;
};

/* The run has been read, or has expired. */
void run_summary_init(struct run_summary *summary, const struct past_run *run);
void run_summary_release(struct run_summary *summary);
enum file_place run_summary_place(const struct run_summary *summary, const char *path);
/* Whether it is the file of a branch, a tag or the stash. */
bool run_summary_is_ref(const char *path);
/* Relative if it is below the run's folder. Borrowed from path. */
const char *run_summary_shorten(const struct run_summary *summary, const char *path);

/* What later runs of `approvd undo` have done to one run. */
struct run_undoing {
	bool whole;
	char by[RUN_SHORT_ID_DIGITS + 1]; /* the latest of them */
};

/* undoings has them by the run's id; free() its values. Give it every run, newest first. */
void run_undoings_add(struct map *undoings, const struct past_run *run);
/* One row of the list, as docs/runs.md describes it. undoing may be NULL. */
MUST_CHECK json_t *run_summary_describe(const struct run_summary *summary,
					const struct run_undoing *undoing);

/* The newest runs, up to limit: of cwd, or if that is NULL of every folder. */
struct run_listing {
	json_t *rows;
	bool more;
	struct strlist unreadable; /* why, for each journal that could not be read */
};

/* Release it also after a failure. */
MUST_CHECK int run_listing_init(struct run_listing *listing, const char *cwd, size_t limit,
				struct error *err);
void run_listing_release(struct run_listing *listing);
