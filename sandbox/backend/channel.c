#include "sandbox/backend/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEAD_SIZE = offsetof(struct channel_message, payload) };

int channel_open(int ends[2])
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	return 0;
}

int channel_send(int channel, const struct channel_message *message)
{
	struct iovec parts[] = { { (void *)message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	struct packet packet = { parts, COUNT_OF(parts), (int *)message->fds, message->fd_count,
				 0 };

	return packet_send(channel, &packet) < 0 ? -1 : 0;
}

int channel_tell(int channel, enum channel_kind kind, int first, int second)
{
	return channel_send(channel,
			    &(struct channel_message){ kind, .values = { first, second } });
}

enum channel_kind channel_receive(int channel, struct channel_message *message)
{
	struct iovec parts[] = { { message, HEAD_SIZE },
				 { message->payload, message->payload_len } };
	struct packet packet = { parts, COUNT_OF(parts), message->fds, 0, 0 };
	ssize_t len;

	/* A peer that left with a message unread shows as a reset, ahead of what it had sent. */
	do
		len = packet_receive(channel, &packet, 0);
	while (len < 0 && errno == ECONNRESET);
	message->fd_count = packet.fd_count;
	if (len < HEAD_SIZE)
		return message->kind = CHANNEL_NONE;
	message->payload_len = (size_t)len - HEAD_SIZE;
	message->sender = packet.sender;
	return message->kind;
}
