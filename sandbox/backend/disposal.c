#include "sandbox/backend/disposal.h"

#include <unistd.h>

void disposal_add(struct disposal *disposal, int fd)
{
	struct channel_message *parcel = &disposal->parcel;

	if (parcel->fd_count == MESSAGE_MAX_FDS - 1)
		disposal_release(disposal);
	if (fd >= 0)
		parcel->fds[parcel->fd_count++] = fd;
}

/* A socket whose only holder is its own queue is garbage, which the kernel collects by itself. */
void disposal_release(struct disposal *disposal)
{
	struct channel_message *parcel = &disposal->parcel;
	int ends[2] = { -1, -1 };

	if (parcel->fd_count > 0 && channel_open(ends) == 0) {
		parcel->fds[parcel->fd_count++] = ends[1];
		channel_send(ends[0], parcel);
	}
	for (size_t i = 0; i < parcel->fd_count; i++)
		close(parcel->fds[i]);
	parcel->fd_count = 0;
	/* Closing a socket is what starts the collector. */
	if (ends[0] >= 0)
		close(ends[0]);
}
