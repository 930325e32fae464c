/*
 * What a run, or some of its steps, changed in the end: for each path, the state before and the
 * state after. It borrows from a run that has been read, and takes time for those steps alone.
 */
#pragma once

#include "policy/journal/past_run.h"

enum change_kind { CHANGE_NONE, CHANGE_MADE, CHANGE_DELETED, CHANGE_MODIFIED };

struct path_change {
	const char *path;
	enum change_kind kind;
	const struct path_note *first; /* this path's first `before` in those steps */
	/* The state before. For a file with several names, it is the first note of any of them. */
	const struct path_note *old;
	const struct path_note *new; /* NULL if the run has not noted how it left the path */
	struct file_state left;      /* the state in new, or else what is there now */
	const char *lost;            /* why the old content was not kept, or NULL */
	bool interrupted;            /* someone else changed it between two of the run's changes */
};

/* Zeroed, it is all that the run changed. */
struct change_scope {
	size_t since, until;         /* the first step and the last one, or 0 */
	const struct strlist *paths; /* absolute; each covers all below it. NULL or empty is all. */
	bool with_unchanged;         /* also the noted paths of kind CHANGE_NONE */
};

struct run_changes {
	struct path_change *items; /* by strcmp() of the path, so a folder precedes its entries */
	size_t count;
};

/* The steps must be the run's. */
void run_changes_init(struct run_changes *changes, const struct past_run *run,
		      const struct change_scope *scope);
void run_changes_release(struct run_changes *changes);
/* Or NULL. */
struct path_change *run_changes_find(const struct run_changes *changes, const char *path);

bool change_scope_has(const struct change_scope *scope, const char *path);
/* The note, which may be another run's, tells how it was left. */
void path_change_settle(struct path_change *change, const struct path_note *note);
/* False if it is a folder, or nothing, both before and after: counts of files leave those out. */
bool path_change_is_of_file(const struct path_change *change);
