/* One call of an agent's hook under `run`, as run_hook.c and hook_decide.c share it. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/inspector/inspector.h"

struct hook_call {
	struct inspector *inspector;
	struct conversation conversation;
	struct event event;
	struct reply reply;
	struct evidence_view view;
	struct tool_call tool; /* of an event that decides */
	json_t *grants;        /* an array of the actions that an allow would cover */
	bool asked;            /* the agent's own settings want the call approved */
	bool escalates;        /* the call has its review as an escalation */

	int supervisor;
	struct message out; /* the next request to it */
	bool interrupted;   /* as it last said */
	bool attended;
	bool judged;         /* a model or a person has allowed the call */
	struct error *error; /* filled once failed is set, after which nothing is sent or granted */
	bool failed;
};

/* Sends call->out and returns whether it was granted. The answer's text joins the reply's. */
bool hook_call_ask(struct hook_call *call, enum inspector_message kind);
/* Fills in the reply to an event that decides. */
void hook_call_decide(struct hook_call *call);
bool inspector_can_escalate(const struct inspector *inspector);
