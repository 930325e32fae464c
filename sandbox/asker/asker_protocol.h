/*
 * All that the supervisor and the asker say to each other, and the only header of the asker that
 * the supervisor may include. Each message is listed with its values, then its descriptors, and
 * after "->" the values of its ASKER_ANSWER, if it has one.
 */
#pragma once

#include "policy/base/message.h"

enum asker_message {
	ASKER_ANSWER = 1,

	/* On the asker's stdin. It takes these in order, and waits for nothing while it does. */
	ASKER_SETUP,         /* see asker_setup_add(); the user's terminal, if there is one */
	ASKER_PIPED,         /* the body is more of the user's stdin */
	ASKER_ADD_ENTRIES,   /* as HOOK_ADD_ENTRIES -> the user spoke, sending is due, the words */
	ASKER_ADD_STEP,      /* a command line that no hook has shown, or NULL -> the same */
	ASKER_CLAIM_COMMAND, /* a shell line -> the message with a "!" that it runs, or NULL */
	ASKER_BEGIN_LAUNCH,  /* the process of an agent that gets a turn, its name, attended */
	ASKER_END_LAUNCH,    /* the same */
	ASKER_TURN,    /* a launch, take the refusals -> not interrupted, attended, the refusals */
	ASKER_DENIAL,  /* a phrase, for the summary alone */
	ASKER_SECRET,  /* the answer to CREDENTIALS_FETCH, to be masked by value -> nothing */
	ASKER_MASK,    /* a text -> the same, masked by value and by the patterns */
	ASKER_SUMMARY, /* list all -> the run was stopped, the last launch was, the lines */
	/* These come with a socket, on which the rest of the exchange takes place. */
	ASKER_SEND_ENTRIES, /* the socket. It ends with an answer, or an error. */
	ASKER_REVIEW,       /* see review.c; the socket, one that cancels, one for the run's end */
	ASKER_RELAY, /* enum relay_use; the socket, outer terminal, master, and for input review */

	/* From the asker, on the socket of a review or of entries: all that it can have done. */
	ASKER_CONNECT,    /* -> a connection to the reviewer */
	ASKER_NEW_POLICY, /* a verdict's policy is not that of the one before */
	ASKER_SAY,        /* a line for the user */
	ASKER_ALWAYS,     /* the person wants a rule that allows the action */
	ASKER_NEVER,      /* or one that forbids it */
	/*
	 * outcome, status, decider, interrupt; advice, and the same or NULL for the stderr of the
	 * process; the record for the journal; enum ending
	 */
	ASKER_VERDICT,

	/* On a relay's socket. Each but the first is answered once it is done. */
	RELAY_START,
	RELAY_PAUSE,
	RELAY_RESUME,
	RELAY_RESIZE,
	RELAY_SAY,         /* a line, escaped */
	RELAY_FULL_SCREEN, /* 1 or -1 */

	/* From the asker, on the socket for input review. */
	RELAY_INPUT, /* the body is the input -> it is allowed, and otherwise advice */
};

enum relay_use {
	RELAY_OF_ESCALATION,
	RELAY_OF_RUN,
	RELAY_OF_AGENT, /* the run's, and the keys on it are the user's words */
};

/* What a refusal stops, when there have been too many. */
enum ending { ENDS_NOTHING, ENDS_LAUNCH, ENDS_RUN };
