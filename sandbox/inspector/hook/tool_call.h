/* One tool call of an agent, as the action that is judged. */
#pragma once

#include "policy/rules/policy.h"
#include "policy/shell/script.h"
#include "sandbox/inspector/hook/conversation.h"

struct evidence_view;

struct tool_call {
	enum tool_class class;
	struct action action; /* its JSON belongs to the call */
	enum category category;
	const char *justification; /* borrowed from the event, or NULL */
	struct strlist paths;      /* what it reads or edits, with links resolved */
	json_t *connection;        /* the network action that a fetch leads to, or NULL */
	json_t *evidence;          /* or NULL */
	bool deletes_are_free;     /* set by the caller, from undo/free_delete.h */
};

/* A call whose input is malformed or ambiguous is an external one. Release it in any case. */
MUST_CHECK int tool_call_init(struct tool_call *call, const struct conversation *conversation,
			      const struct event *event, struct error *err);
void tool_call_release(struct tool_call *call);

/* In plan mode the user keeps the agent from acting, and an allow would undo that. */
bool tool_call_is_held_by_plan(const struct tool_call *call, const struct event *event);

/* Notes in its evidence the secret files that it names, which the rules hold. event may be NULL. */
void tool_call_find_secrets(struct tool_call *call, const struct event *event,
			    const struct config *config, const struct evidence_view *view);

/*
 * What the rules say of the call while it stays inside a sandbox. A fetch from a denied host
 * becomes that connection, so that its review refuses it. workspace may be NULL.
 * DECISION_REVIEW: it needs an approval, which the policy may not let it ask for.
 */
enum decision tool_call_judge(struct tool_call *call, const struct policy *policy,
			      const struct strlist *workspace);

/* An agent may ask permission for a call that the hook has just had allowed: that is one review. */
void tool_call_note_allowed(const struct tool_call *call, struct conversation *conversation,
			    const struct event *event);
/* Whether the call has such a note, which this uses up. *id, if wanted, is then the caller's. */
bool tool_call_take_allowed(const struct tool_call *call, struct conversation *conversation,
			    char **id);

/*
 * Adds the paths that text, a member of a tool's input, names, with their links resolved.
 * False if an agent might take it to mean other files, so that the call must be judged as it is.
 */
MUST_CHECK bool tool_paths_find(struct strlist *paths, enum tool_class class, const char *cwd,
				const char *text);
/* Adds to an array the file actions that a reviewer who allows the script has plainly seen. */
void tool_paths_add_named(const struct script *script, const struct evidence_view *view,
			  json_t *actions);

/* Whether all that the script does is to call `approvd escalate`. program is approvd's path. */
bool later_review_of_escalation(const struct script *script, const char *program);
/* Whether all that it does is to start lifted programs. One that stays inside meets the rules too.
 */
bool later_review_of_lifted(const struct script *script);
