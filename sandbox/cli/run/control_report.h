/* What a run has left among the control files: ones that appeared, and repositories with hooks. */
#pragma once

#include "sandbox/supervisor/broker/control_guard.h"

struct journal;

/*
 * Once nothing inside is alive, and while the inspector is. Moves away what the run made without a
 * grant, and adds the lines that tell the user. guard and journal may be NULL.
 */
void control_report_make(struct strlist *lines, const struct plan *plan,
			 struct control_guard *guard, const struct journal *journal);
