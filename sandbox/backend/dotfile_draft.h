/* A dotfile that the sandbox is editing: the copy that it writes, and the real file behind it. */
#pragma once

#include "sandbox/plan/dotfile.h"

struct dotfile_draft {
	char *path; /* of the real file */
	char *file; /* the draft, in approvd's state folder */
	const struct dotfile_scanner *scanner;
	struct dotfile_reader *reader;
	/* The real file, from an edit's start until it is saved; else -1. The journal waits for it.
	 */
	int real;
	struct buf first; /* the real text when the draft was made, whose secrets edits may keep */
	struct buf saved; /* the real text as of the last save */
	struct buf shown; /* the draft's */
};

MUST_CHECK struct dotfile_draft *dotfile_draft_new(const struct dotfile_scanner *scanner,
						   struct dotfile_reader *reader, const char *path,
						   struct error *err);
/* Leaves its file. */
void dotfile_draft_free(struct dotfile_draft *draft);
/* Whether nobody else has changed the real file's text. */
bool dotfile_draft_is_current(const struct dotfile_draft *draft);
/* Whether a process may still have it open for writing. */
bool dotfile_draft_is_open(const struct dotfile_draft *draft);
/*
 * Writes the text at from, or with -1 the draft's own, to draft.real, which it then closes. The
 * draft is left with that text, or on failure with its last.
 */
MUST_CHECK int dotfile_draft_save(struct dotfile_draft *draft, int from, struct error *err);
