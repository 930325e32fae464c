/* Messages between the launcher and the sandbox's first process. Allocates nothing. */
#pragma once

#include "policy/base/compiler.h"
#include "sandbox/plan/plan.h"

#include <sys/types.h>

enum { CHANNEL_MAX_FDS = PLAN_MAX_PORTS + 8 };

enum message_kind {
	MESSAGE_NONE,
	/* To the sandbox. */
	MESSAGE_SETUP,  /* a descriptor with the packed setup; bubblewrap only */
	MESSAGE_FILTER, /* the seccomp program; stdio and the terminal */
	MESSAGE_GO,
	MESSAGE_SIGNAL, /* signal, whether to the group */
	MESSAGE_SOCKET, /* domain, type, protocol; a descriptor to answer on, with errno or a socket
			 */
	MESSAGE_KILL,
	/* From it. */
	MESSAGE_FAILED,  /* a struct error; the feature that turned out to be lacking, or -1 */
	MESSAGE_READY,   /* the descriptors that init.h lists */
	MESSAGE_STARTED, /* sent by the command's process */
	MESSAGE_STATUS,  /* as from waitpid() */
};

struct message {
	enum message_kind kind;
	int values[3];
	void *payload; /* when receiving, the caller's buffer and its size; then the length */
	size_t payload_len;
	int fds[CHANNEL_MAX_FDS];
	size_t fd_count;
	pid_t sender; /* as the receiver numbers it */
};

/* ends[0] is the launcher's, which learns each sender. */
MUST_CHECK int channel_open(int ends[2]);
int channel_send(int channel, const struct message *message);
/* At the end of the channel, or on failure, the kind is MESSAGE_NONE. */
enum message_kind channel_receive(int channel, struct message *message);
