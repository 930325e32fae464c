/*
 * What is at a path now, and which of a run's states that is. A file that an undo has restored has
 * a new inode and a new time, so it is traced back through the later undos to what it stands for.
 */
#pragma once

#include "sandbox/cli/undo/selection.h"

struct present {
	struct file_state actual;
	struct file_state traced;
	char *link;                       /* a link's text */
	int error;                        /* why it could not be read, or 0 */
	bool in_folder;                   /* its folder is there, with no link on the way */
	bool restored;                    /* by any undo */
	const struct past_run *undone_by; /* the undo of this very run that restored it, or NULL */
	bool half_restored;               /* an undo was killed, or failed, while at work on it */
};

/* The folder that was last asked for, kept open since paths come in order. Zeroed is empty. */
struct open_folder {
	char *path;
	int fd;
	bool remembers_absence; /* for while nothing is being made */
};

/* The folder that holds path, reached through no link; borrowed. Or -1, with errno. */
int open_folder_of(struct open_folder *folder, const char *path);
void open_folder_release(struct open_folder *folder);

void present_init(struct present *present, const struct selection *selection,
		  struct open_folder *folder, const char *path);
void present_release(struct present *present);
/* Whether it is what the note describes. */
bool present_is(const struct present *present, const struct selection *selection,
		const struct path_note *note);
/* Whether it is as the run left it. Where the run did not note that, the times tell. */
bool present_is_left(const struct present *present, const struct selection *selection,
		     const struct path_change *change);
void present_index_kept_later(struct selection *selection);
/* Opens what a later run has kept of the file in that state, under this or any name; or is -1. */
int present_open_kept_later(const struct selection *selection, const char *path,
			    const struct file_state *state);

/* Equality of all but the inode. */
bool states_look_alike(const struct file_state *state, const struct file_state *other);
