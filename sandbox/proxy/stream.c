#include "sandbox/proxy/stream.h"

#include "sandbox/proxy/proxy_protocol.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
	READ_BYTES = 256 << 10,
	RECORD_BYTES = 16 << 10,
	LINGER_MS = 2000,
	PROBE_AFTER_SECONDS = 60
};

void stream_init(struct stream *stream, int *fd, int stop)
{
	const int on = 1;

	*stream = (struct stream){ .fd = *fd, .stop = stop };
	*fd = -1;
	setsockopt(stream->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(stream->fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(stream->fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ PROBE_AFTER_SECONDS },
		   sizeof(int));
}

void stream_release(struct stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	if (stream->tls)
		gnutls_deinit(stream->tls);
	if (stream->identity)
		gnutls_certificate_free_credentials(stream->identity);
	buf_release(&stream->unread);
	buf_release(&stream->unsent);
	buf_release(&stream->records);
	*stream = (struct stream){ .fd = -1 };
}

static ssize_t pull_records(void *arg, void *bytes, size_t len)
{
	struct stream *stream = arg;
	size_t left = stream->records.len - stream->decrypted;

	if (!left) {
		buf_set_len(&stream->records, 0);
		stream->decrypted = 0;
		errno = EAGAIN;
		return -1;
	}
	len = len < left ? len : left;
	memcpy(bytes, stream->records.data + stream->decrypted, len);
	stream->decrypted += len;
	return (ssize_t)len;
}

static ssize_t push_records(void *arg, const void *bytes, size_t len)
{
	struct stream *stream = arg;

	buf_add(&stream->unsent, bytes, len);
	return (ssize_t)len;
}

/* Decrypts all that has come, so that poll() is right about whether there is more. */
static void decrypt(struct stream *stream)
{
	struct buf *unread = &stream->unread;

	while (stream->state == STREAM_OPEN) {
		ssize_t got = gnutls_record_recv(stream->tls, buf_reserve(unread, RECORD_BYTES),
						 RECORD_BYTES);

		if (got > 0)
			buf_set_len(unread, unread->len + (size_t)got);
		else if (got == 0)
			stream->state = STREAM_ENDED;
		else if (gnutls_error_is_fatal((int)got))
			stream->state = STREAM_BROKEN;
		else if (!stream->records.len)
			break;
	}
}

static void receive_into(struct stream *stream, struct buf *bytes)
{
	ssize_t got = recv(stream->fd, buf_reserve(bytes, READ_BYTES), READ_BYTES, 0);

	if (got > 0)
		buf_set_len(bytes, bytes->len + (size_t)got);
	else if (got == 0)
		stream->state = stream->tls ? STREAM_CUT : STREAM_ENDED;
	else if (errno != EAGAIN)
		stream->state = STREAM_BROKEN;
}

void stream_receive(struct stream *stream)
{
	if (stream->state != STREAM_OPEN)
		return;
	receive_into(stream, stream->tls ? &stream->records : &stream->unread);
	if (stream->tls)
		decrypt(stream);
}

int stream_queue(struct stream *stream, struct buf *bytes)
{
	ssize_t step = 0;

	if (!stream->tls)
		buf_move(&stream->unsent, bytes);
	for (size_t done = 0; done < bytes->len && step >= 0; done += (size_t)step)
		step = gnutls_record_send(stream->tls, bytes->data + done, bytes->len - done);
	buf_set_len(bytes, 0);
	return step < 0 ? -1 : 0;
}

int stream_flush(struct stream *stream)
{
	struct buf *unsent = &stream->unsent;

	if (!unsent->len)
		return 0;
	ssize_t sent = send(stream->fd, unsent->data + stream->sent, unsent->len - stream->sent,
			    MSG_NOSIGNAL);
	if (sent < 0 && errno == EAGAIN)
		return 0;
	stream->sent += sent < 0 ? 0 : (size_t)sent;
	if (sent < 0 || stream->sent == unsent->len) {
		buf_set_len(unsent, 0);
		stream->sent = 0;
	}
	return sent < 0 ? -1 : 0;
}

/* Sets errno on failure. */
static int wait_for(const struct stream *stream, short events, int64_t deadline)
{
	struct pollfd fds[] = { { stream->fd, events, 0 }, { stream->stop, POLLIN, 0 } };
	int64_t left = deadline - clock_steady_ms();

	if (events == POLLIN && stream->state != STREAM_OPEN) {
		errno = ECONNRESET;
		return -1;
	}
	if (left > 0)
		TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), (int)left));
	errno = fds[1].revents ? ECANCELED : ETIMEDOUT;
	return fds[0].revents && !fds[1].revents ? 0 : -1;
}

int stream_read(struct stream *stream, int64_t deadline)
{
	if (wait_for(stream, POLLIN, deadline) < 0)
		return -1;
	stream_receive(stream);
	return 0;
}

int stream_parse(struct stream *stream, stream_parser *parser, void *result, struct error *err)
{
	int64_t deadline = clock_steady_ms() + PROXY_TIMEOUT_MS;
	struct buf *unread = &stream->unread;
	ssize_t used;

	while ((used = unread->len ? parser(result, unread->data, unread->len, err) : 0) == 0)
		if (stream_read(stream, deadline) < 0)
			return error_errno(err, "cannot read");
	if (used < 0)
		return -1;
	buf_drop(unread, (size_t)used);
	return 0;
}

static int flush_all(struct stream *stream, struct error *err)
{
	int64_t deadline = clock_steady_ms() + PROXY_TIMEOUT_MS;

	while (stream->unsent.len)
		if (stream_flush(stream) < 0 ||
		    (stream->unsent.len && wait_for(stream, POLLOUT, deadline) < 0))
			return error_errno(err, "cannot write");
	return 0;
}

int stream_write(struct stream *stream, const void *bytes, size_t len, struct error *err)
{
	struct buf copy = BUF_INIT;

	buf_add(&copy, bytes, len);
	int rc = stream_queue(stream, &copy);
	buf_release(&copy);
	return rc < 0 ? error_set(err, "cannot write: TLS has failed") : flush_all(stream, err);
}

int stream_handshake(struct stream *stream, struct error *err)
{
	int64_t deadline = clock_steady_ms() + PROXY_TIMEOUT_MS;
	int rc;

	buf_move(&stream->records, &stream->unread);
	gnutls_transport_set_ptr(stream->tls, stream);
	gnutls_transport_set_pull_function(stream->tls, pull_records);
	gnutls_transport_set_push_function(stream->tls, push_records);
	gnutls_handshake_set_timeout(stream->tls, 0);
	while ((rc = gnutls_handshake(stream->tls)) < 0 && !gnutls_error_is_fatal(rc)) {
		if (stream->records.len)
			continue;
		if (flush_all(stream, err) < 0)
			return -1;
		if (wait_for(stream, POLLIN, deadline) < 0)
			return error_errno(err, "the TLS handshake failed");
		receive_into(stream, &stream->records);
	}
	if (rc < 0) {
		gnutls_alert_send_appropriate(stream->tls, rc);
		(void)!stream_flush(stream);
		return error_set(err, "the TLS handshake failed: %s", gnutls_strerror(rc));
	}
	decrypt(stream);
	return flush_all(stream, err);
}

void stream_reset_on_close(struct stream *stream, bool reset)
{
	setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ reset, 0 },
		   sizeof(struct linger));
}

void stream_shut(struct stream *stream, bool cut)
{
	if (stream->tls && !cut)
		gnutls_bye(stream->tls, GNUTLS_SHUT_WR);
	(void)!flush_all(stream, ERROR_IGNORED);
	shutdown(stream->fd, SHUT_WR);
}

void stream_finish(struct stream *stream)
{
	int64_t end = clock_steady_ms() + PROXY_TIMEOUT_MS;

	stream_reset_on_close(stream, false);
	stream_shut(stream, false);
	while (clock_steady_ms() < end &&
	       wait_for(stream, POLLIN, clock_steady_ms() + LINGER_MS) == 0) {
		buf_set_len(&stream->unread, 0);
		receive_into(stream, &stream->unread);
	}
}
