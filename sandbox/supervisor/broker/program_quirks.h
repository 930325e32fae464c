/* What well-known programs do besides what they are told. A process can claim to be any of them. */
#pragma once

#include "sandbox/supervisor/broker/caller.h"
#include "sandbox/supervisor/broker/crossing.h"

/* Whether this is a write that the program tries on the off chance, and does as well without. */
bool habit_only_tries(const struct caller *caller, const struct call *call,
		      const struct need *need);
/* Whether it fills its working folder without naming it. */
bool habit_works_in_cwd(const struct caller *caller);
/*
 * If the new file is one that the program makes in order to save another beside it, that other's
 * path, for the caller to free; or NULL. No other program gives a draft's name a meaning.
 * *certain is false if the name could as well be wanted for its own sake.
 */
MUST_CHECK char *habit_draft_of(const struct caller *caller, const struct view *view,
				const struct place *draft, bool *certain);
