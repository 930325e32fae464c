/* An agent may ask permission for a call that the hook has just had allowed. That is one review. */
#pragma once

#include "sandbox/inspector/hook/tool_call.h"

/* command, unless NULL, is what the hook put in place of the call's. */
void allow_memo_note(const struct tool_call *call, struct conversation *conversation,
		     const struct event *event, const char *command);
/* Whether the call has a note, which this uses up. */
bool allow_memo_use(const struct tool_call *call, struct conversation *conversation);
/* Forgets the note of a call that has ended, and at a prompt every note. */
void allow_memo_forget(struct conversation *conversation, const struct event *event);
