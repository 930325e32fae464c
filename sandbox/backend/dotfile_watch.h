/*
 * Keeps the dotfiles covered while a run goes on, and saves the approved edits of those that are
 * shown as a copy. The sandbox only ever gets a draft, which has decoys, and is mounted in the
 * copy's place. All of it happens on the thread that watches the mounts, but for the reading of
 * any text, which is left to launch.scanner.
 */
#pragma once

#include "sandbox/backend/sandbox.h"

/* One approved edit. */
struct dotfile_edit {
	const char *path; /* resolved */
	int real;         /* the host's file, to read and write; borrowed */
	int replacement;  /* the new text, borrowed; or -1 to open the draft */
	int flags;        /* for that open() */
};

/* For any thread. Returns the draft's descriptor, or 0 once replaced; or says why not, and -1. */
MUST_CHECK int dotfile_watch_edit(const struct sandbox *sandbox, const struct dotfile_edit *edit);
/* For any thread: tells the user. */
void dotfile_watch_refuse(const struct sandbox *sandbox, const char *path, const char *why);
/* For any thread, before it makes a file for the sandbox: that one is not to be covered. */
void dotfile_watch_note_made(const struct sandbox *sandbox, const char *path);

MUST_CHECK struct dotfile_watch *dotfile_watch_new(const struct sandbox *sandbox,
						   const struct launch *launch, struct error *err);
void dotfile_watch_free(struct dotfile_watch *watch);
/* Where a change matters: the home folder and then the dot folders, and files elsewhere. */
void dotfile_watch_list(const struct dotfile_watch *watch, struct strlist *folders,
			struct strlist *files);
/* Covers what has changed. Returns 1 if there may be more to watch, or 0. */
MUST_CHECK int dotfile_watch_refresh(struct dotfile_watch *watch, struct error *err);
/* The descriptor that is readable when an edit waits. Shortens a time-out while a draft is open. */
int dotfile_watch_prepare_wait(const struct dotfile_watch *watch, int *ms);
/* Saves each draft that was closed, and takes the edit that waits, if one does. */
void dotfile_watch_serve(struct dotfile_watch *watch, bool edit_waits);
/* Once nothing inside is alive: saves the drafts that are left. Any later edit fails. */
void dotfile_watch_finish(struct dotfile_watch *watch);
