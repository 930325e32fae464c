#include "sandbox/backend/deferred_close.h"

#include <unistd.h>

void deferred_close_add(struct deferred_close *closing, int fd)
{
	struct channel_message *batch = &closing->batch;

	if (batch->fd_count == MESSAGE_MAX_FDS - 1)
		deferred_close_release(closing);
	if (fd >= 0)
		batch->fds[batch->fd_count++] = fd;
}

/* A socket that is only referenced from its own queue is freed by the kernel's collector thread. */
void deferred_close_release(struct deferred_close *closing)
{
	struct channel_message *batch = &closing->batch;
	int ends[2] = { -1, -1 };

	if (batch->fd_count > 0 && channel_open(ends) == 0) {
		batch->fds[batch->fd_count++] = ends[1];
		channel_send(ends[0], batch);
	}
	for (size_t i = 0; i < batch->fd_count; i++)
		close(batch->fds[i]);
	batch->fd_count = 0;
	/* Closing a socket is what starts the collector. */
	if (ends[0] >= 0)
		close(ends[0]);
}
