#include "sandbox/proxy/stream.h"

#include "policy/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 8192, LINGER_MS = 2000 };

/* The deadline is in clock_steady_ms(). Sets errno on failure. */
static int stream_wait(int fd, short events, int stop, int64_t deadline)
{
	struct pollfd fds[] = { { fd, events, 0 }, { stop, POLLIN, 0 } };
	int64_t left = deadline - clock_steady_ms();

	if (left > 0)
		TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), (int)left));
	errno = fds[1].revents ? ECANCELED : ETIMEDOUT;
	return fds[0].revents && !fds[1].revents ? 0 : -1;
}

static int read_more(struct stream *stream, int64_t deadline)
{
	struct buf *unread = &stream->unread;
	ssize_t got;

	do {
		if (stream_wait(stream->fd, POLLIN, stream->stop, deadline) < 0)
			return -1;
		got = recv(stream->fd, buf_reserve(unread, READ_BYTES), READ_BYTES, 0);
	} while (got < 0 && errno == EAGAIN);
	if (got == 0)
		errno = ECONNRESET;
	if (got > 0)
		buf_set_len(unread, unread->len + (size_t)got);
	return got > 0 ? 0 : -1;
}

int stream_parse(struct stream *stream, stream_parser *parser, void *result, struct error *err)
{
	int64_t deadline = clock_steady_ms() + PROXY_TIMEOUT_MS;
	struct buf *unread = &stream->unread;
	ssize_t used;

	while ((used = unread->len ? parser(result, unread->data, unread->len, err) : 0) == 0) {
		if (unread->len > STREAM_HEAD_MAX_BYTES)
			return error_set(err, "the headers are longer than %d bytes",
					 STREAM_HEAD_MAX_BYTES);
		if (read_more(stream, deadline) < 0)
			return error_errno(err, "cannot read");
	}
	if (used < 0)
		return -1;
	memmove(unread->data, unread->data + used, unread->len - (size_t)used);
	buf_set_len(unread, unread->len - (size_t)used);
	return 0;
}

int stream_write(struct stream *stream, const void *bytes, size_t len, struct error *err)
{
	int64_t deadline = clock_steady_ms() + PROXY_TIMEOUT_MS;

	for (size_t done = 0; done < len;) {
		ssize_t sent =
			send(stream->fd, (const char *)bytes + done, len - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EAGAIN ||
			 stream_wait(stream->fd, POLLOUT, stream->stop, deadline) < 0)
			return error_errno(err, "cannot write");
	}
	return 0;
}

void stream_finish(struct stream *stream)
{
	int64_t deadline = clock_steady_ms() + LINGER_MS;

	shutdown(stream->fd, SHUT_WR);
	do
		buf_set_len(&stream->unread, 0);
	while (read_more(stream, deadline) == 0);
}
