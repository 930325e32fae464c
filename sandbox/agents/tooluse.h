/* One tool call of an agent, as the action that is judged. */
#pragma once

#include "policy/judge.h"
#include "sandbox/agents/journal.h"

struct tooluse {
	enum tool_class class;
	struct action action; /* its JSON belongs to the call */
	enum category category;
	const char *justification; /* borrowed from the event, or NULL */
	struct strlist paths;      /* what it reads or edits, with links resolved */
	json_t *connection;        /* the network action that a fetch leads to, or NULL */
	json_t *evidence;          /* or NULL */
};

/* A call whose input lacks what its tool should have is an external one. Release it in any case. */
MUST_CHECK int tooluse_init(struct tooluse *call, const struct journal *journal,
			    const struct event *event, struct error *err);
void tooluse_release(struct tooluse *call);

/*
 * Whether the rules have nothing against the call while it stays inside a sandbox. A fetch from a
 * denied host becomes that connection, so that its review refuses it. workspace may be NULL.
 */
bool tooluse_passes(struct tooluse *call, const struct policy *policy,
		    const struct strlist *workspace);

/*
 * An agent may ask permission for a call that the hook has just had allowed. These make that one
 * review. command, unless NULL, is what the hook put in place of the call's. A note is used once.
 */
void tooluse_note_allowed(const struct tooluse *call, struct journal *journal,
			  const struct event *event, const char *command);
bool tooluse_was_allowed(const struct tooluse *call, struct journal *journal);
/* Forgets the note of a call that has ended, and at a prompt every note. */
void tooluse_forget(struct journal *journal, const struct event *event);
