/* Makes a journal before its run begins, and ends it once nothing of the run is alive. */
#pragma once

#include "sandbox/supervisor/journal/journal.h"

/*
 * description is the `run` record's object. max_bytes is below 0 if nothing is to be kept.
 * If the log cannot be made, this says why in *warning, and nothing can be kept.
 */
MUST_CHECK struct journal *journal_new(const char *id, const char *cwd, const json_t *description,
				       int64_t max_bytes, struct error *warning);
/* Accepts NULL. */
void journal_free(struct journal *journal);

/* Notes how each path was left. Returns whether there was any. */
bool journal_settle(struct journal *journal);
/* After that: notes what the files that were left hold, so that undo can tell a mere touch. */
void journal_add_digests(struct journal *journal, const char *workspace);
/* Last: the texts that waited to be masked, and the exit status. */
void journal_finish(struct journal *journal, int status);
/* Before that: replaces each text that waits for the end with what mask returns, unless NULL. */
void journal_mask_texts(struct journal *journal, char *(*mask)(void *arg, const char *text),
			void *arg);
