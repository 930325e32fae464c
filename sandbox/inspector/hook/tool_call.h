/* One tool call of an agent, as the action that is judged. */
#pragma once

#include "policy/rules/policy.h"
#include "sandbox/inspector/hook/conversation.h"

struct tool_call {
	enum tool_class class;
	struct action action; /* its JSON belongs to the call */
	enum category category;
	const char *justification; /* borrowed from the event, or NULL */
	struct strlist paths;      /* what it reads or edits, with links resolved */
	json_t *connection;        /* the network action that a fetch leads to, or NULL */
	json_t *evidence;          /* or NULL */
};

/* A call whose input is malformed or ambiguous is an external one. Release it in any case. */
MUST_CHECK int tool_call_init(struct tool_call *call, const struct conversation *conversation,
			      const struct event *event, struct error *err);
void tool_call_release(struct tool_call *call);

/* The user chose plan mode to keep the agent from acting, and an allow would undo that. */
bool tool_call_is_held_by_plan(const struct tool_call *call, const struct event *event);

/*
 * What the rules say of the call while it stays inside a sandbox. A fetch from a denied host
 * becomes that connection, so that its review refuses it. workspace may be NULL.
 * DECISION_REVIEW: it needs an approval, which the policy may not let it ask for.
 */
enum decision tool_call_judge(struct tool_call *call, const struct policy *policy,
			      const struct strlist *workspace);
