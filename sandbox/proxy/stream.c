#include "sandbox/proxy/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum { READ_BYTES = 8192, LINGER_MS = 2000, FORWARD_BYTES = 256 << 10, PROBE_AFTER_SECONDS = 60 };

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

/* One direction. Of from->unread, the bytes from sent up to checked may be passed on. */
struct flow {
	struct stream *from, *to;
	size_t sent, checked;
	bool drained; /* nothing more will be read */
	bool ended;
	struct http_body *body; /* limits a request */
	bool in_head;           /* of a response */
};

static int check_bytes(struct flow *flow)
{
	struct buf *unread = &flow->from->unread;
	ssize_t more = (ssize_t)(unread->len - flow->checked);

	if (flow->body) {
		more = http_body_take(flow->body, buf_text(unread) + flow->checked, (size_t)more);
		flow->drained |= flow->body->state == BODY_DONE;
	} else if (flow->in_head) {
		more = http_close_response(unread, flow->checked, &flow->in_head);
	}
	if (more < 0)
		return -1;
	flow->checked += (size_t)more;
	return 0;
}

static int receive(struct flow *flow)
{
	struct buf *unread = &flow->from->unread;

	if (flow->sent) {
		memmove(unread->data, unread->data + flow->sent, unread->len - flow->sent);
		buf_set_len(unread, unread->len - flow->sent);
		flow->sent = flow->checked = 0;
	}
	ssize_t got = recv(flow->from->fd, buf_reserve(unread, FORWARD_BYTES), FORWARD_BYTES, 0);
	if (got < 0)
		return errno == EAGAIN ? 0 : -1;
	buf_set_len(unread, unread->len + (size_t)got);
	flow->drained = got == 0;
	return check_bytes(flow);
}

/* A failed write ends only this direction: the peer may have answered before it stopped reading. */
static int advance(struct flow *flow)
{
	if (flow->sent == flow->checked && !flow->drained && receive(flow) < 0)
		return -1;
	if (flow->sent < flow->checked) {
		ssize_t sent = send(flow->to->fd, flow->from->unread.data + flow->sent,
				    flow->checked - flow->sent, MSG_NOSIGNAL);

		flow->ended = sent < 0 && errno != EAGAIN;
		flow->sent += sent < 0 ? 0 : (size_t)sent;
	}
	if (flow->sent == flow->checked && flow->drained) {
		if (!flow->body || flow->body->state != BODY_DONE)
			shutdown(flow->to->fd, SHUT_WR);
		flow->ended = true;
	}
	return 0;
}

static struct pollfd awaited(const struct flow *flow)
{
	if (flow->ended)
		return (struct pollfd){ -1, 0, 0 };
	if (flow->sent < flow->checked || flow->drained)
		return (struct pollfd){ flow->to->fd, POLLOUT, 0 };
	return (struct pollfd){ flow->from->fd, POLLIN, 0 };
}

static int pump(struct flow *up, struct flow *down)
{
	if (check_bytes(up) < 0 || check_bytes(down) < 0)
		return -1;
	while (!down->ended || (!up->ended && !up->body)) {
		struct pollfd fds[] = { awaited(up), awaited(down), { up->from->stop, POLLIN, 0 } };

		/* Only a reset tells a client that has gone from one that waits for the answer. */
		if (up->ended)
			fds[0].fd = up->from->fd;
		if ((poll(fds, COUNT_OF(fds), -1) < 0 && errno != EINTR) ||
		    (up->ended && fds[0].revents))
			return -1;
		/* What the sandbox sent before it ended still goes out, if it need not wait. */
		if (fds[2].revents && !fds[0].revents)
			return up->ended ? 0 : -1;
		if ((fds[0].revents && advance(up) < 0) || (fds[1].revents && advance(down) < 0))
			return -1;
	}
	return 0;
}

/* A clean close would make a broken transfer look whole, also if this process is killed. */
static void reset_on_close(int fd, bool reset)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ reset, 0 }, sizeof(struct linger));
}

void stream_forward(struct stream *client, struct stream *server, struct http_body *body)
{
	struct flow up = { .from = client, .to = server, .body = body };
	struct flow down = { .from = server, .to = client, .in_head = body };
	const int fds[] = { client->fd, server->fd }, on = 1;

	for (size_t i = 0; i < COUNT_OF(fds); i++) {
		setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
		setsockopt(fds[i], SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
		setsockopt(fds[i], IPPROTO_TCP, TCP_KEEPIDLE, &(int){ PROBE_AFTER_SECONDS },
			   sizeof(int));
		reset_on_close(fds[i], true);
	}
	if (pump(&up, &down) < 0)
		return;
	reset_on_close(fds[0], false);
	reset_on_close(fds[1], false);
	stream_finish(client);
}
