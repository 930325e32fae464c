/* Edits to files, planned in full before any is shown or made. Zeroed is empty. */
#pragma once

#include "policy/base/buf.h"

struct file_edit {
	char *path;
	char *before; /* NULL when there is no such file */
	char *after;  /* NULL removes it */
};

struct file_edits {
	struct file_edit *items;
	size_t count;
	size_t capacity;
};

enum { FILE_EDITS_MAX_BYTES = 16 << 20 };

void file_edits_release(struct file_edits *edits);
/*
 * Reads a file, and adds a change that leaves it as it is. The result is valid until the next
 * call; NULL if the file is there but cannot be read.
 */
MUST_CHECK struct file_edit *file_edits_open(struct file_edits *edits, const char *path,
					     struct error *err);
/* Takes text, which may be NULL. */
void file_edit_set(struct file_edit *edit, char *text);
/* Plans an empty file, unless there is one. */
void file_edits_touch(struct file_edits *edits, const char *path);

/* Appends the lines that would go and come, escaped for a terminal. False if nothing changes. */
bool file_edits_describe(const struct file_edits *edits, struct buf *out);
/* Replaces each file in one step, through a link if it is one, and keeps its mode. */
MUST_CHECK int file_edits_apply(const struct file_edits *edits, struct error *err);
