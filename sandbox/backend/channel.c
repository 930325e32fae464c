#include "sandbox/backend/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEAD_SIZE = offsetof(struct message, payload) };

union ancillary {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

int channel_open(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return 0;
}

int channel_send(int channel, const struct message *message)
{
	struct iovec parts[] = { { (void *)message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	size_t size = message->fd_count * sizeof(int);
	union ancillary extra = { 0 };

	if (size > 0) {
		header.msg_control = &extra;
		header.msg_controllen = CMSG_SPACE(size);
		extra.aligned.cmsg_level = SOL_SOCKET;
		extra.aligned.cmsg_type = SCM_RIGHTS;
		extra.aligned.cmsg_len = CMSG_LEN(size);
		memcpy(extra.bytes + CMSG_LEN(0), message->fds, size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

static void read_ancillary(struct msghdr *header, struct message *message)
{
	for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
		size_t size = part->cmsg_len - CMSG_LEN(0);

		if (part->cmsg_type == SCM_CREDENTIALS) {
			memcpy(&message->sender, CMSG_DATA(part), sizeof(pid_t));
		} else if (part->cmsg_type == SCM_RIGHTS && size <= sizeof(message->fds)) {
			memcpy(message->fds, CMSG_DATA(part), size);
			message->fd_count = size / sizeof(int);
		}
	}
}

enum message_kind channel_receive(int channel, struct message *message)
{
	struct iovec parts[] = { { message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	union ancillary extra;
	struct msghdr header = { .msg_iov = parts,
				 .msg_iovlen = COUNT_OF(parts),
				 .msg_control = &extra,
				 .msg_controllen = sizeof(extra) };
	ssize_t len;

	/* A peer that left with a message unread shows as a reset, ahead of what it had sent. */
	do
		len = recvmsg(channel, &header, MSG_CMSG_CLOEXEC);
	while (len < 0 && (errno == EINTR || errno == ECONNRESET));
	message->fd_count = 0;
	if (len < HEAD_SIZE || header.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
		return message->kind = MESSAGE_NONE;
	message->payload_len = (size_t)len - HEAD_SIZE;
	read_ancillary(&header, message);
	return message->kind;
}
