/* Finds the one record that honestly says what a command is doing, and has it reviewed. */
#pragma once

#include "sandbox/supervisor/grant/grant_match.h"

/*
 * Has a need reviewed, unless it is refused already or quietly. Returns 0 once a grant is added,
 * and otherwise the call's answer. The files may have changed meanwhile: look at them again.
 */
MUST_CHECK int request_review(const struct permit *permit, const struct crossing *crossing,
			      const struct need *need);
