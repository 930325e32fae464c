/*
 * Moves bytes between two streams, both ways at once. Nothing more is read until the last bytes
 * have been sent, so memory does not grow with a transfer.
 */
#pragma once

#include "sandbox/proxy/stream.h"

enum flow_state {
	FLOW_FAILED = -1,
	FLOW_MORE,
	FLOW_WHOLE, /* this direction's message is complete */
	FLOW_LAST,  /* and the other's is of no more use */
};

/*
 * Turns what it can of in into out. It is called again without new input for as long as it gives
 * output. With at_end no more will come, so it must give output or finish.
 */
typedef enum flow_state flow_filter(void *arg, struct buf *in, bool at_end, struct buf *out,
				    struct error *err);

/* One direction. Without a filter it copies, and passes on a half-close. */
struct flow {
	struct stream *from, *to;
	flow_filter *filter;
	void *arg;
	enum flow_state state;
	bool lost; /* the receiver has stopped reading */
	struct buf out;
};

/*
 * Runs the client's flow and the server's to their ends, starting with what each stream has unread.
 * After a failure, closing either stream resets it.
 */
MUST_CHECK int flow_run(struct flow *up, struct flow *down, struct error *err);
/* Copies both ways until both have ended. */
void flow_join(struct stream *client, struct stream *server);
