/* What a run has left among the control files: ones that appeared, and repositories with hooks. */
#pragma once

#include "sandbox/supervisor/broker/control_guard.h"

struct journal;

/* Once nothing inside is alive, and while the inspector is: looks at the run's own repositories. */
void control_report_ask(struct strlist *lines, struct control_guard *guard);
/*
 * Once the broker has ended, since a command can exit before its grant is noted. Moves away what
 * the run made without one, and adds the lines that tell the user. guard and journal may be NULL.
 */
void control_report_make(struct strlist *lines, const struct plan *plan,
			 struct control_guard *guard, const struct journal *journal);
