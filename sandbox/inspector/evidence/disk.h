/*
 * What the files of evidence/ share. disk.c is the one place where they touch files, so that
 * nothing is learnt from a closed path.
 */
#pragma once

#include "sandbox/inspector/evidence/evidence.h"

enum { DISK_MAX_ENTRIES = 10000, DISK_MAX_DEPTH = 32 }; /* of one walk */

/* In all of these a NULL view closes only the kernel's own folders. */
enum plan_access disk_access(const struct evidence_view *view, const char *path);
/* The absolute path that a word names, with ~ as the home folder and ".." kept; or NULL. */
MUST_CHECK char *disk_path(const char *cwd, const struct word *word);
/* Adds the one path that a word names, or a pattern's matches. If some of those are in a closed
 * folder or too deep, adds the pattern in their place and returns false. */
bool disk_expand(const struct evidence_view *view, const char *cwd, const struct word *word,
		 struct strlist *paths);

/* Whether something that is not closed has this name, even a link that leads nowhere. */
bool disk_has(const struct evidence_view *view, const char *path);
/* Opens a regular file that is not closed, under its name or behind its links; or returns -1. */
MUST_CHECK int disk_open(const struct evidence_view *view, const char *path, struct stat *status);
/* Appends all of such a file. Fails on a larger one. */
MUST_CHECK int disk_read(const struct evidence_view *view, const char *folder, const char *name,
			 size_t max_bytes, struct buf *out);
/* Replaces text with what tells this version of a file from others, where it is not read. */
void disk_describe_version(const struct stat *status, struct buf *text);

typedef bool disk_visitor(const char *path, const struct stat *status, void *arg);
/*
 * Visits path and what is below it in the order of names, following no link and entering no closed
 * folder; a closed path has no status. The visitor returns whether to enter a folder. Returns false
 * if *budget ran out.
 */
bool disk_walk(const struct evidence_view *view, const char *path, size_t *budget,
	       disk_visitor *visit, void *arg);
/* The real path of the part's program on the launcher's PATH, for the caller to free; or NULL. */
MUST_CHECK char *disk_find_program(const struct evidence_view *view, const struct part *part);
/* The path with its links resolved, up to one that is closed; for the caller to free. */
MUST_CHECK char *disk_real_path(const struct evidence_view *view, const char *path);
/* The same for the folder that holds path. */
MUST_CHECK char *disk_real_folder(const struct evidence_view *view, const char *path);

/*
 * The rules judge a command by its text. This finds what on disk would make that wrong: a link that
 * leads out of the workspace, a secret under a searched folder, a program that the sandbox can
 * rewrite, a repository whose configuration runs programs. A phrase for the caller to free, or
 * NULL.
 */
MUST_CHECK char *disk_check(const struct action *action, const struct script *script,
			    const struct evidence_view *view);
