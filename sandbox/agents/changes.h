/* Edits to files, planned in full before any is shown or made. Zeroed is empty. */
#pragma once

#include "policy/base/buf.h"

struct change {
	char *path;
	char *before; /* NULL when there is no such file */
	char *after;  /* NULL removes it */
};

struct changes {
	struct change *items;
	size_t count;
	size_t capacity;
};

enum { CHANGES_MAX_BYTES = 16 << 20 };

void changes_release(struct changes *changes);
/*
 * Reads a file, and adds a change that leaves it as it is. The result is valid until the next
 * call; NULL if the file is there but cannot be read.
 */
MUST_CHECK struct change *changes_open(struct changes *changes, const char *path,
				       struct error *err);
/* Takes text, which may be NULL. */
void change_set(struct change *change, char *text);
/* Plans an empty file, unless there is one. */
void changes_touch(struct changes *changes, const char *path);

/* Appends the lines that would go and come, escaped for a terminal. False if nothing changes. */
bool changes_describe(const struct changes *changes, struct buf *out);
/* Replaces each file in one step, through a link if it is one, and keeps its mode. */
MUST_CHECK int changes_apply(const struct changes *changes, struct error *err);
