/*
 * What a run has left among the control files: ones that appeared, ones that it wrote before they
 * were known, and repositories with hooks.
 */
#pragma once

#include "sandbox/supervisor/broker/control_guard.h"

struct journal;

/* Zeroed at first, but for the time. */
struct control_report {
	int64_t started_ms;   /* by clock_wall_ms(), before the launch */
	struct strlist lines; /* for the user */
	struct strlist undo;  /* the command that puts control files back, if any has to be */
};

/* Once nothing inside is alive, and while the inspector is: asks what is left to ask. */
void control_report_ask(struct control_report *report, struct control_guard *guard);
/*
 * Once the broker has ended, since a command can exit before its grant is noted. Moves away what
 * the run made without one, and adds the lines that tell the user. guard and journal may be NULL.
 */
void control_report_make(struct control_report *report, const struct plan *plan,
			 struct control_guard *guard, const struct journal *journal);
/* Once the journal has ended: puts back, tells the user, and releases the report. */
void control_report_finish(struct control_report *report);
