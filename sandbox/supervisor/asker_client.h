/*
 * The supervisor's line to the asker of one run, which starts by exec at first need. It alone has
 * the user's words, so none takes over from one that has died: every call fails, and the run ends.
 * It may rightly wait for a person or a terminal, so it has no time-out. Safe from any thread.
 */
#pragma once

#include "sandbox/asker/asker_protocol.h"

struct asker_client {
	struct message setup; /* the caller fills it, and the client then owns it */
	int socket;           /* hangs up when the asker is lost */

	pthread_mutex_t lock; /* for what follows, and for each use of the socket */
	int other_end;        /* until the asker has it; then -1 */
	pid_t pid;
	bool may_watch, watched;
	pthread_t watcher;
	struct error failure; /* its text is "" until there is one */
};

/* Starts no process. */
MUST_CHECK int asker_client_init(struct asker_client *client, struct error *err);
/* Call it once threads may start. From then on an asker that is stopped is continued. */
void asker_client_watch(struct asker_client *client);
/* Ends the asker, once no call is under way. Fails if it was lost. */
MUST_CHECK int asker_client_release(struct asker_client *client, struct error *err);

/* Sends a message that has no answer, and releases it. It is lost only with the asker. */
void asker_client_notify(struct asker_client *client, struct message *message);
/* Replaces the message with its answer; after a failure, every value of that reads as zero. */
MUST_CHECK int asker_client_call(struct asker_client *client, struct message *message,
				 struct error *err);
/* Sends a message whose first descriptor it fills in. Returns the other end of that socket. */
MUST_CHECK int asker_client_open(struct asker_client *client, struct message *message,
				 struct error *err);
