/*
 * Typed messages between approvd's processes, over Unix sockets. A message is a kind, a row of
 * integers and texts, and descriptors. The reader takes the values in the order in which they were
 * added, and names the range of each; it trusts nothing about the sender.
 */
#pragma once

#include <sys/uio.h>

enum { MESSAGE_MAX_BYTES = 64 << 20, MESSAGE_MAX_FDS = 72 };

/* Zeroed is empty. Kind 0 is a failure, whose one text says why. */
struct message {
	uint32_t kind;
	struct buf body;
	int fds[MESSAGE_MAX_FDS]; /* borrowed when sending; owned once received */
	size_t fd_count;
	bool received;
	size_t taken;   /* bytes of the body */
	bool malformed; /* a value was missing or out of range; later ones read as zero */
};

/* Closes the received descriptors that are still in fds, and leaves the message empty. */
void message_release(struct message *message);

void message_add_int(struct message *message, int64_t value);
/* text may be NULL, and so may texts, which ends in NULL. */
void message_add_text(struct message *message, const char *text);
void message_add_texts(struct message *message, char *const *texts);
/* These may hold a NUL. */
void message_add_bytes(struct message *message, const struct buf *bytes);
/* An object or an array, or NULL. */
void message_add_json(struct message *message, const json_t *json);

int64_t message_take_int(struct message *message, int64_t least, int64_t most);
bool message_take_flag(struct message *message);
/* Borrowed from the message; NULL if the sender added NULL. */
const char *message_take_text(struct message *message);
/* The same, for the caller to free. */
MUST_CHECK char *message_take_copy(struct message *message);
void message_take_texts(struct message *message, struct strlist *list);
/* Appends them. */
void message_take_bytes(struct message *message, struct buf *bytes, size_t most);
/* A new value, or NULL. */
MUST_CHECK json_t *message_take_json(struct message *message);
/* Fails unless every value was well formed and none is left. Check it before acting on them. */
MUST_CHECK int message_check(const struct message *message, struct error *err);

/* Both are for blocking stream sockets. When a socket's time-out ends a wait, the code is EAGAIN.
 */
MUST_CHECK int message_send(int socket, const struct message *message, struct error *err);
/* Releases what the message held. A message of kind 0 arrives as the error, with code EREMOTE. */
MUST_CHECK int message_receive(int socket, struct message *message, struct error *err);
/* Sends the error as a message of kind 0, if the peer is still there. */
void message_send_error(int socket, const struct error *err);

/* One sendmsg() or recvmsg() with descriptors. These allocate nothing, and fail with errno. */
struct packet {
	struct iovec *parts;
	size_t part_count;
	int *fds;        /* when receiving, room for MESSAGE_MAX_FDS; or NULL to drop them */
	size_t fd_count; /* set on receipt; they are close-on-exec */
	pid_t sender;    /* set on receipt, if the socket has SO_PASSCRED */
};

ssize_t packet_send(int socket, const struct packet *packet);
/* flags go to recvmsg(). A packet that did not fit fails with EMSGSIZE. */
ssize_t packet_receive(int socket, struct packet *packet, int flags);
