/* A socket, with or without TLS, and the bytes on their way. One thread uses each. */
#pragma once

#include <gnutls/gnutls.h>

enum stream_state {
	STREAM_OPEN,
	STREAM_ENDED,
	STREAM_CUT, /* ended, without the alert by which TLS shows that nothing is missing */
	STREAM_BROKEN,
};

struct stream {
	int fd;                  /* non-blocking, or -1 */
	int stop;                /* borrowed; every wait ends at once when this is readable */
	enum stream_state state; /* of reading; unread may still have bytes */
	struct buf unread;
	struct buf unsent; /* as they go on the wire */
	size_t sent;

	/* GnuTLS does no I/O: it reads from records and writes to unsent. */
	gnutls_session_t tls;
	gnutls_certificate_credentials_t identity; /* owned, or NULL */
	struct buf records;
	size_t decrypted;
};

/* Takes the socket, and sets *fd to -1. */
void stream_init(struct stream *stream, int *fd, int stop);
void stream_release(struct stream *stream);

/* These three never wait. A failure to read shows in the state. */
void stream_receive(struct stream *stream);
/* Empties bytes. */
MUST_CHECK int stream_queue(struct stream *stream, struct buf *bytes);
/* Sends what it can of unsent; on failure, drops it. */
MUST_CHECK int stream_flush(struct stream *stream);

/* Waits for the socket, and receives. The deadline is in clock_steady_ms(). Sets errno. */
MUST_CHECK int stream_read(struct stream *stream, int64_t deadline);

/* Returns how many bytes it used, 0 if it needs more, or -1. It limits how much it asks for. */
typedef ssize_t stream_parser(void *result, const char *bytes, size_t len, struct error *err);

/* Reads until the parser has a result. What follows stays in unread. */
MUST_CHECK int stream_parse(struct stream *stream, stream_parser *parser, void *result,
			    struct error *err);
MUST_CHECK int stream_write(struct stream *stream, const void *bytes, size_t len,
			    struct error *err);
/* Does the handshake of stream->tls, which begins with what is unread. */
MUST_CHECK int stream_handshake(struct stream *stream, struct error *err);

/* A clean close would make a broken transfer look whole, also if this process is killed. */
void stream_reset_on_close(struct stream *stream, bool reset);
/* Half-closes. With cut, TLS's closing alert is left out. */
void stream_shut(struct stream *stream, bool cut);
/* Half-closes, and discards input while it comes: unread input makes close() reset the reply. */
void stream_finish(struct stream *stream);
