/*
 * The rules by which an agent's own settings want a person asked. An agent that raises a permission
 * request matches them itself, but only after the hook's first answer and without saying why it
 * asks. So an event may list them under "ask_rules", each as an object:
 *
 *   text     the rule as its author wrote it
 *   tool     the names of the tools that it is for, as text_list_matches() takes them; or any
 *   words    what a command must hold for it to match: texts, or arrays of alternatives
 *
 * For an agent that raises no request, the last of these that matches a part of the call decides:
 *
 *   pattern  for one simple command, with * and ?. For any other tool, "*".
 *   asks     false for a rule that lifts an earlier one
 *
 * All of it can only bring about a review.
 */
#pragma once

#include "sandbox/inspector/hook/tool_call.h"

enum { ASK_RULES_MAX_SHOWN = 20 };

/* Whether the agent's settings want this call approved. */
bool ask_rules_apply(const struct tool_call *call, const struct event *event,
		     const struct hook_format *format);
/* New evidence: the rules that may cover the call, and whether they are known to apply. */
MUST_CHECK json_t *ask_rules_describe(const struct tool_call *call, const struct event *event,
				      bool apply);

/*
 * A call that escalates has its one review then, so that evidence waits for it, in an object of the
 * run's. The next escalation has it.
 */
void ask_rules_note_escalation(struct conversation *conversation, const char *id, bool escalates);
/* False if the call of that id does not escalate. */
bool ask_rules_leave_evidence(json_t *waiting, const struct conversation *conversation,
			      const char *id, const json_t *evidence);
/* Moves what waits into evidence. */
void ask_rules_take_evidence(json_t *waiting, json_t *evidence);
