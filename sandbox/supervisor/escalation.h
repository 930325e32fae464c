/*
 * One command that runs in a sandbox other than the run's, for a caller inside: by `approvd
 * escalate`, or as a lifted program. For the request's own thread.
 */
#pragma once

#include "policy/base/worker.h"
#include "sandbox/backend/sandbox.h"
#include "sandbox/inspector/inspector_protocol.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/control.h"

struct verdict;

/* It owns what it points to, unless that is const. */
struct escalation {
	const struct control_options *run;
	struct control_request *request; /* borrowed */
	int stdio[3];                    /* borrowed */
	struct command caller;
	const char *why;
	json_t *json;
	json_t *evidence;
	const char *cwd; /* from the action */
	struct strlist argv;
	const char *payload; /* what a lifted program is to sign */
	struct inspection inspection;
	struct strlist env;
	char *program;
	struct plan *plan; /* if NULL at the start, that of `approvd escalate` is made */

	struct relay_client *relay; /* or NULL */
	int input_review;           /* a socket to the relay, or -1 */
	struct worker input_reviewer;
	struct launch launch;
	struct sandbox *sandbox;
	char *line; /* the command, as one */
	struct exec_trap *exec_trap;
	struct control_guard *guard;
	struct broker *broker;
};

/* The request's message has been received. */
void escalation_init(struct escalation *escalation, struct control_request *request);
void escalation_release(struct escalation *escalation);
/* Sets the action, with the folder resolved, and the arguments from that. Takes command. */
MUST_CHECK int escalation_set_command(struct escalation *escalation, json_t *command,
				      const char *folder, struct error *err);
/* Unless it allows, this also makes the reply. With a failure, it refuses for that. */
void escalation_review(struct escalation *escalation, const struct error *failure,
		       struct verdict *verdict);
/* Runs the program to its end, and makes the reply. */
MUST_CHECK int escalation_run(struct escalation *escalation, struct error *err);
/* Has the caller print advice, which may be NULL, and exit. Returns 0. */
int escalation_reply(struct escalation *escalation, int status, const char *advice);
/* Has the caller print a note, which may be NULL, and run the command itself. Returns 0. */
int escalation_reply_inside(struct escalation *escalation, const char *note);
