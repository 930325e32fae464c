/*
 * One `approvd undo`. It first decides for each path whether to restore it or to leave it alone,
 * and then restores. It is itself a run in the journal, begun at its first change.
 */
#pragma once

#include "sandbox/cli/runs/journal_lifetime.h"
#include "sandbox/cli/undo/present.h"

/* Where a file is written before it takes another's place. */
#define UNDO_DRAFT ".approvd-undo"

enum outcome {
	OUTCOME_LEAVE,   /* it is left alone, and named */
	OUTCOME_NOTHING, /* it is as it was, or was not asked for */
	OUTCOME_RESTORE,
	OUTCOME_RESTORED,
};

struct undo_path {
	const char *path;
	const struct path_note *old;
	const struct path_change *change; /* NULL for another name of a file that the run changed */
	struct present now;
	bool is_runs; /* it is as it was, or as the run left it */
	bool differs; /* from how it was */
	enum outcome outcome;
	const char *why;    /* it is left alone; NULL if that is said of its repository */
	uint32_t shut_mode; /* of a folder that has been opened up for the work, or 0 */
	struct undo_path *parent;
	struct undo_file *file;  /* the regular file that it was */
	struct undo_file *holds; /* the one of those that it is now */
	struct undo_path *next_name, *next_holder;
};

/* A regular file as it was, under all of its names. */
struct undo_file {
	const struct path_note *old;
	struct undo_path *names, *holders;
	int64_t time_ns;          /* that it gets if it is written */
	int source;               /* its content, once that is open; or -1 */
	struct undo_path *placed; /* a name that has been restored, for the others to link to */
};

struct undo {
	struct selection selection;
	bool dry_run;
	gid_t group;              /* that a new file gets */
	struct undo_path **paths; /* in order */
	size_t count, capacity;
	struct map by_path;
	struct undo_file **files;
	size_t file_count, file_capacity;
	struct strlist notices; /* what is left alone besides single paths */
	struct open_folder folder;
	struct journal *journal;
	struct journal_log log; /* borrowed from it */
	char id[25];
	struct arena arena;
};

/* undo_plan.c */
MUST_CHECK int undo_plan(struct undo *undo, struct error *err);
struct undo_path *undo_add_path(struct undo *undo, const char *path, const struct path_note *old);
/* Returns whether it was going to be restored. */
bool undo_leave(struct undo_path *path, const char *why);
bool undo_has_old_content(const struct undo *undo, const struct undo_path *path);

/* undo_files.c: groups the paths by file, and looks for the names that the run did not note. */
void undo_find_files(struct undo *undo);

/* undo_sets.c: a repository, or a database, is restored whole or not at all. */
/* The length of the part of path that is a repository's git folder, or 0. */
size_t undo_git_folder_length(const char *path);
/* Looks again at a path in one that is not as the run left it. */
void undo_judge_git_path(const struct undo *undo, struct undo_path *path);
/* Selects the objects that the selected parts of a repository may need. */
void undo_select_objects(struct undo *undo);
/* These return whether they left anything more alone. */
bool undo_check_repositories(struct undo *undo);
bool undo_check_databases(struct undo *undo);

/* undo_apply.c */
MUST_CHECK int undo_begin(struct undo *undo, struct error *err);
/* Lets its owner list and change a folder, until the end of undo_apply(). */
void undo_open_up(struct undo *undo, struct undo_path *folder);
void undo_apply(struct undo *undo);

/* undo_write.c: each notes the change in the journal and then makes it. They fail with errno. */
MUST_CHECK int undo_remove(struct undo *undo, struct undo_path *path);
MUST_CHECK int undo_set_folder_mode(struct undo *undo, struct undo_path *path, uint32_t mode);
/* A folder, which is left open to its owner; a link; or a FIFO. */
MUST_CHECK int undo_make(struct undo *undo, struct undo_path *path);
MUST_CHECK int undo_copy(struct undo *undo, struct undo_path *path);
/*
 * Copies kept files to where nothing is, on several threads, and sets the outcome of each that it
 * has restored. The others can be tried one by one.
 */
void undo_copy_batch(struct undo *undo, struct undo_path **paths, size_t count);
MUST_CHECK int undo_link(struct undo *undo, struct undo_path *path);
/* Moves the file itself back from holder, unless that is path, and mends it in place. */
MUST_CHECK int undo_mend(struct undo *undo, struct undo_path *path, struct undo_path *holder,
			 bool rewrites);
