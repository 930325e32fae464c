/* What one command starts that the workspace could have changed. */
#pragma once

#include "policy/shell/script.h"
#include "sandbox/inspector/evidence/evidence.h"

struct start {
	const char *kind; /* NULL for a file that the command itself names */
	const char *path; /* absolute; it need not exist */
	const char *text; /* the commands, when they are not the whole file */
	const char *cwd;  /* where it runs, or NULL */
	enum { READ_AS_OTHER, READ_AS_SHELL, READ_BY_FIRST_LINE } reading;
};

/* The part has words. */
void script_find_each(const struct part *part, const struct evidence_view *view,
		      void (*visit)(const struct start *start, void *arg), void *arg);
/* The real path of the part's program on the launcher's PATH, for the caller to free; or NULL. */
MUST_CHECK char *script_find_program(const struct part *part, const struct evidence_view *view);
