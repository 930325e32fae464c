/*
 * The disk is looked at before a command runs, and its own parts then move about and change files.
 * This says, for each part, where it will run and whether what is seen there will still hold. Each
 * answer is NULL if it will, or else why that is unknown: a phrase that lives as long as the
 * struct. One thread at a time.
 */
#pragma once

#include "sandbox/inspector/evidence/disk.h"

enum {
	CHANGES_MAX_COUNT = 256,    /* past it, anything may have changed */
	CHANGES_MAX_FOLDERS = 8,    /* in which one part may run */
	CHANGES_MAX_MOVES = 64,     /* changes of folder before one part */
	CHANGES_PATTERN_LOOKS = 50, /* that listing a folder counts as */
	CHANGES_MAX_LOOKS = 20000   /* at a path, for one script */
};

/* What of a path is to be stated. */
enum aspect {
	ASPECT_CONTENT, /* what it leads to, and all below that */
	ASPECT_HOOK,    /* the same, and whether it is executable */
	ASPECT_AT_MOST, /* the most that is at or below it. A last link is not followed. */
	ASPECT_PLACE,   /* where a write to it, or below it, lands */
	ASPECT_FOLDER,  /* that it can be entered */
};

struct changes {
	const struct script *script;
	const struct evidence_view *view;
	/* For a script that a part of another starts; set them after changes_init(). */
	struct changes *outer;
	const struct part *outer_part;
	const char *inherited; /* why nothing is known in it, or NULL */

	struct change *items;
	size_t count;
	const struct part *unread; /* the first part whose changes are not listed yet */
	bool reading;
	size_t looks;
	struct arena arena;
};

/* Borrows both. */
void changes_init(struct changes *changes, const struct script *script,
		  const struct evidence_view *view);
void changes_release(struct changes *changes);
/* Notes that a part runs code of the workspace, such as a hook, whatever its program is. */
void changes_add_code(struct changes *changes, const struct part *part);

/* Whether an absolute path will be as it is now when the part runs. */
const char *changes_check(struct changes *changes, const struct part *part, const char *path,
			  enum aspect aspect);
/* The same for the names in a folder that match a pattern. */
const char *changes_check_names(struct changes *changes, const struct part *part, const char *path,
				const char *pattern, enum aspect aspect);
/*
 * part_paths.c: fills an empty list with the part's folder; if that is unknown, with those that it
 * may be. A sourced script can change it too, which changes_check() of any path there reports.
 */
const char *changes_find_folders(struct changes *changes, const struct part *part,
				 struct strlist *folders);
/* Adds the paths that a word of the part will name; if that is unknown, those that it may. */
const char *changes_find_paths(struct changes *changes, const struct part *part,
			       const struct word *word, enum aspect aspect, struct strlist *paths);

/* A phrase that starts with the part's first words. */
const char *changes_blame(struct changes *changes, const struct part *part, const char *what);
