#include "sandbox/backend/deferred_close.h"

#include <unistd.h>

void deferred_close_add(struct deferred_close *closing, int fd)
{
	struct channel_message *parcel = &closing->parcel;

	if (parcel->fd_count == MESSAGE_MAX_FDS - 1)
		deferred_close_release(closing);
	if (fd >= 0)
		parcel->fds[parcel->fd_count++] = fd;
}

/* A socket whose only holder is its own queue is garbage, which the kernel collects by itself. */
void deferred_close_release(struct deferred_close *closing)
{
	struct channel_message *parcel = &closing->parcel;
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
