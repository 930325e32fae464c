/* An agent may ask permission for a call that the hook has just had allowed. That is one review. */
#pragma once

#include "sandbox/agents/tooluse.h"

/* command, unless NULL, is what the hook put in place of the call's. */
void clearance_note(const struct tooluse *call, struct journal *journal, const struct event *event,
		    const char *command);
/* Whether the call has a note, which this uses up. */
bool clearance_use(const struct tooluse *call, struct journal *journal);
/* Forgets the note of a call that has ended, and at a prompt every note. */
void clearance_forget(struct journal *journal, const struct event *event);
