/*
 * The one way by which a run has an action reviewed. It completes the record, waits for the
 * verdict, puts the question to a person where one is needed, prints the verdict's line, and keeps
 * the refusals for the agent and the summary. A run is one thread. Safe from any thread.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

struct ask;
struct command;

/* Everything is borrowed, and all but the action is optional. */
struct ask_request {
	json_t *action;
	const struct command *command; /* gives command_id, the executable and the tool call */
	json_t *evidence;              /* laid over what is gathered from the disk */
	const char *justification;
	json_t *context;
	enum category category;
	bool confined;
	/* The asker hands the reason to the agent itself, so ask_take_refusals() leaves it out. */
	bool tells_agent;
	int caller; /* a socket whose hanging up ends the wait; 0 for none */
	/* Receives the evidence as it was sent, which the caller then owns. */
	json_t **sent_evidence;
};

/* Blocks until the verdict is final. Any failure is an incomplete verdict. */
void ask_review(struct ask *ask, const struct ask_request *request, struct verdict *verdict);
/* Reports a refusal that no verdict could lift, such as a private address. command may be NULL. */
void ask_note_refusal(struct ask *ask, json_t *action, const struct command *command,
		      const char *reason);

/*
 * Adds an array of entries to the thread, before every later review. They wait here until a review
 * needs them, so this starts no reviewer. New words reach a review that is under way at once.
 */
void ask_add_entries(struct ask *ask, json_t *entries);
/*
 * Adds a prompt that a hook reports, and returns whether the user really gave it. If so it has the
 * user's authority and, unless the run is unattended, starts a turn. Any other is unverified.
 */
bool ask_report_prompt(struct ask *ask, const char *prompt);
/* Whether a rejection window has ended this turn. */
bool ask_is_interrupted(struct ask *ask);
/* Appends what the agent has not yet been told of refusals, a paragraph each. False if nothing. */
bool ask_take_refusals(struct ask *ask, struct buf *out);

struct link;
struct plan;
struct policy;
struct terminal;

/* What the pointers name must outlive the ask. */
struct ask_options {
	const struct policy *policy;
	const struct plan *plan;
	struct link *link;
	struct terminal *terminal; /* NULL when no person is there */
	const char *agent;         /* or NULL */
	const char *goal;          /* or NULL */
	bool unattended;           /* the run is one turn, and a tripped window ends it */
};

MUST_CHECK struct ask *ask_new(const struct ask_options *options, struct error *err);
/* A descriptor that becomes readable once refusals have ended an unattended run. */
int ask_stop_fd(const struct ask *ask);
/* Makes waiting and later reviews incomplete at once. */
void ask_close(struct ask *ask);
/* Prints what was refused, if anything was. Returns whether refusals ended the run. */
bool ask_summarise(struct ask *ask);
void ask_free(struct ask *ask);
