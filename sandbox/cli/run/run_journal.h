/* Opens and closes the journal of a run. */
#pragma once

struct asker_client;

#include "sandbox/cli/run/run.h"
#include "sandbox/supervisor/journal/journal.h"

/* NULL for a trial. Tells the user if the journal cannot be written. */
MUST_CHECK struct journal *run_journal_new(const struct run_setup *setup,
					   const struct run_request *request, const char *id);
/* After the launch: completes the inspector's set-up message, and lets the journal ask it. */
void run_journal_describe(struct journal *journal, const struct run_setup *setup,
			  struct inspector_client *inspector);
/*
 * Once nothing of the run is alive, and no other thread: says what changed, and lets old journals
 * expire. Takes the journal, which may be NULL.
 */
void run_journal_end(struct journal *journal, const struct run_setup *setup, int status);
/* Once the sandbox is dead, and before the asker ends: only it knows the fetched credentials. */
void run_journal_mask(struct journal *journal, struct asker_client *asker);
