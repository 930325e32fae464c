/* Messages between the launcher and init, one packet each. */
#pragma once

#include "policy/base/message.h"

enum channel_kind {
	CHANNEL_NONE,
	/* To the sandbox. */
	CHANNEL_FILTER, /* the seccomp program; stdio and the terminal */
	CHANNEL_GO,
	CHANNEL_SIGNAL, /* signal, whether to the group; a pipe to close afterwards */
	CHANNEL_SOCKET, /* domain, type, protocol; a channel for the answer */
	CHANNEL_KILL,
	/* From it. */
	CHANNEL_FAILED,  /* a struct error; the feature that turned out to be lacking */
	CHANNEL_READY,   /* the descriptors that init.h lists */
	CHANNEL_STARTED, /* sent by the command's process */
	CHANNEL_STATUS,  /* as from waitpid() */
};

struct channel_message {
	enum channel_kind kind;
	int values[3];
	void *payload; /* when receiving, the caller's buffer and its size; then the length */
	size_t payload_len;
	int fds[MESSAGE_MAX_FDS];
	size_t fd_count;
	pid_t sender; /* as the receiver numbers it */
};

/* ends[0] is the launcher's, which learns each sender. */
MUST_CHECK int channel_open(int ends[2]);
int channel_send(int channel, const struct channel_message *message);
/* Sends a message that has only values. */
int channel_tell(int channel, enum channel_kind kind, int first, int second);
/* At the end of the channel, or on failure, the kind is CHANNEL_NONE. */
enum channel_kind channel_receive(int channel, struct channel_message *message);
