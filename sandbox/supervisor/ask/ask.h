/*
 * The one way by which a run has an action reviewed. It has the action inspected, gets the verdict
 * by way of the asker, prints the verdict's line, and ends what too many refusals end. A run is one
 * thread. Safe from any thread.
 */
#pragma once

#include "policy/record.h"
#include "policy/verdict.h"

struct ask;
struct command;
struct inspection;
struct inspector_client;
struct message;

/* Everything is borrowed, and all but the action is optional. */
struct ask_request {
	json_t *action;
	const struct command *command; /* gives command_id, the executable and the tool call */
	json_t *evidence;              /* laid over what is gathered from the disk */
	const struct inspection *inspection; /* if the caller has had it inspected already */
	const char *justification;
	const char *forbidden; /* why the caller has refused it: the review only records that */
	const struct error
		*failure; /* that the caller met: the review only records it, as incomplete */
	enum category category;
	bool confined;
	const json_t *grants; /* the actions that an allow opens besides */
	bool runs_inside;     /* it is not confined only because of those */
	/* What the broker knows of the path that it pinned, which outranks the inspection. */
	bool is_control_file;
	bool is_git_data;
	/* The caller hands the reason to the agent itself, so ask_get_turn() leaves it out. */
	bool tells_agent;
	bool tells_process; /* the reason also goes to the stderr of the command's process */
	pid_t turn;         /* of a request that has no command; see asker/turns.h */
	size_t step;        /* likewise, in the journal; or 0 */
	struct buf *advice; /* is given what an agent is told of a refusal */
	const int *caller;  /* a socket whose hanging up ends the wait */
};

/*
 * Blocks until the verdict is final, and sets its outcome, status, decider and interrupt. Any
 * failure is an incomplete verdict.
 */
void ask_review(struct ask *ask, const struct ask_request *request, struct verdict *verdict);
/* Reports a refusal that no verdict could lift, and records nothing. */
void ask_note_refusal(struct ask *ask, json_t *action, pid_t turn, const char *reason);

/*
 * Adds the entries of a HOOK_ADD_ENTRIES, which it uses up, to the thread before every later
 * review. They wait in the asker, so this starts no reviewer. If the user spoke, a new turn begins.
 */
MUST_CHECK int ask_add_entries(struct ask *ask, struct message *entries, bool *spoke,
			       struct error *err);
/* Adds a command that no hook has shown, after what the user has said since the last time. */
void ask_add_step(struct ask *ask, const char *line);
/* Tells the journal of words of the user's that the asker has added to the thread. */
void ask_note_prompt(struct ask *ask, const char *words);
/* Sends them if they are many, or if new words must reach a review that is under way. */
void ask_send_due_entries(struct ask *ask);

struct ask_turn {
	bool goes_on; /* no rejection window has interrupted it */
	bool attended;
};

/* The turn of a launch. With untold, it takes the advice on refusals that the agent has not had. */
struct ask_turn ask_get_turn(struct ask *ask, pid_t launch, struct buf *untold);

/* What the pointers name must outlive the ask, but for the terminal: only every review. */
struct ask_options {
	const struct config *config;
	struct inspector_client *inspector;
	struct asker_client *asker;
	/* NULL for a trial, where all is refused, nothing is recorded and nothing is said. */
	struct helper *reviewer;   /* hands out connections to it */
	struct terminal *terminal; /* NULL when no person is there */
	struct journal *journal;   /* is told of each verdict and prompt; or NULL */
	bool is_unhooked; /* the command is an agent with no hook to report what the user says */
};

MUST_CHECK struct ask *ask_new(const struct ask_options *options, struct error *err);
struct inspector_client *ask_inspector(const struct ask *ask);
/*
 * A descriptor that becomes readable once refusals have ended an unattended run. Refusals then
 * block until ask_close(), so that the command takes no further step: end it first.
 */
int ask_stop_fd(const struct ask *ask);
/* An eventfd that counts each verdict whose policy is not that of the one before. */
int ask_policy_fd(const struct ask *ask);
/* Makes waiting and later reviews incomplete at once. */
void ask_close(struct ask *ask);
/* Adds a call that the boundary refused to the summary. op is a file operation or "connect". */
void ask_log_denial(struct ask *ask, const char *op, const char *target, const char *program);
void ask_free(struct ask *ask);
/* Replaces a text by the same masked by value; or the asker learns a fetched credential. */
MUST_CHECK int ask_mask(struct ask *ask, bool learns, struct message *message, struct error *err);
