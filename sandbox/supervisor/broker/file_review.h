/* Finds the one record that honestly says what a command is doing, and has it reviewed. */
#pragma once

#include "sandbox/supervisor/grant/grant_match.h"

/*
 * Has a change reviewed, unless it is refused already or quietly; an allow adds a grant. With
 * DECISION_REVIEW it has only waited for another call's review. The grants were unlocked meanwhile,
 * and the files may have changed: look at both again.
 */
MUST_CHECK enum decision file_review_ask(const struct grant_match *match,
					 const struct crossing *crossing,
					 const struct file_change *change);
