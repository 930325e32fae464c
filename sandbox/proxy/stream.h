/* One end of a connection. Every wait ends at once when the proxy stops. One thread uses each. */
#pragma once

#include "policy/base/buf.h"

#include <sys/types.h>

enum { STREAM_TIMEOUT_MS = 30000, STREAM_HEAD_MAX_BYTES = 64 << 10 };

struct stream {
	int fd;   /* non-blocking and owned, or -1 */
	int stop; /* borrowed; readable once the proxy stops */
	struct buf unread;
};

/* Returns how many bytes it used, 0 if it needs more, or -1. */
typedef ssize_t stream_parser(void *result, const char *bytes, size_t len, struct error *err);

/* Waits for poll() events on fd. The deadline is in clock_steady_ms(). Sets errno on failure. */
MUST_CHECK int stream_wait(int fd, short events, int stop, int64_t deadline);
/* Reads until the parser has a result. What follows stays in unread. */
MUST_CHECK int stream_parse(struct stream *stream, stream_parser *parser, void *result,
			    struct error *err);
MUST_CHECK int stream_write(struct stream *stream, const void *bytes, size_t len,
			    struct error *err);
/* Says that nothing more comes, and discards input for a moment, lest a reset destroy the reply. */
void stream_finish(struct stream *stream);
void stream_release(struct stream *stream);
