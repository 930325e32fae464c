/* Finds the bytes that a regular file had. They are the first state.size of each descriptor. */
#pragma once

#include "sandbox/cli/undo/selection.h"

/* From the run's own kept file. Fails, with errno, if that is missing, short or another's work. */
MUST_CHECK int content_open_kept(const struct past_run *run, const struct path_note *note);
/* From wherever the file, as the run left it, still is: under a noted path, or in a later journal.
 */
MUST_CHECK int content_open_left(const struct selection *selection, const struct file_state *left);
/* From before a change: kept, or else the start of the file as the run left it. */
MUST_CHECK int content_open_old(const struct selection *selection, const struct path_note *old);
/* Whether both begin with the same size bytes. Either may be -1. */
bool content_is_same(int fd, int other, uint64_t size);
/* Fails unless the regular file at path is, and stays, in that state. */
MUST_CHECK int content_digest(const char *path, const struct file_state *state,
			      char digest[HASH_HEX_SIZE]);
/* Opens a regular file, through no link, although its owner may not read or write it. */
MUST_CHECK int content_open_file(const char *path, int access_mode);
