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
	/* These come with a socket, on which the rest of the exchange takes place. */
	ASKER_SEND_ENTRIES, /* the socket. It ends with an answer, or an error. */
	ASKER_REVIEW, /* id, record, may wait, of a host, can be remembered; the socket, cancel */
	ASKER_RELAY,  /* enum relay_use; the socket, outer terminal, master, and for input review */

	/* From the asker, on the socket of a review or of entries. */
	ASKER_CONNECT, /* -> a connection to the reviewer */
	/*
	 * id, outcome, status, decider, reason, interrupt, policy, attempts, input and output
	 * tokens, enum verdict_sequel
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

/* What the supervisor is to do about a verdict. Another follows one that is pending. */
enum verdict_sequel {
	SEQUEL_NONE,
	SEQUEL_ELSEWHERE, /* say that a person must answer in another place */
	SEQUEL_ALWAYS,    /* the person wants a rule */
	SEQUEL_NEVER,
};
