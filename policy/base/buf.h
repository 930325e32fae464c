/* A growing string of bytes. Once anything has been added, data is followed by a NUL. */
#pragma once

#include "policy/base/error.h"

struct buf {
	char *data;
	size_t len;
	size_t capacity;
};

#define BUF_INIT ((struct buf){ 0 })

void buf_release(struct buf *buf);
/* The content; "" when empty. Valid until the next change. */
const char *buf_text(const struct buf *buf);
/* Hands the content, never NULL, to the caller and leaves the buffer empty. */
MUST_CHECK char *buf_take(struct buf *buf);
/* Makes room for extra bytes after len, and returns where they go. */
char *buf_reserve(struct buf *buf, size_t extra);
/* Sets the length: less than before, or more within what was reserved. */
void buf_set_len(struct buf *buf, size_t len);
/* Removes the first len bytes. */
void buf_drop(struct buf *buf, size_t len);
/* Appends all of from, and empties it. Nothing is copied if buf is empty. */
void buf_move(struct buf *buf, struct buf *from);

void buf_add(struct buf *buf, const void *bytes, size_t len);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char c);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);

/* Append all of an input. More than max_bytes is an error with code EFBIG; name is for errors. */
MUST_CHECK int buf_read_fd(struct buf *buf, int fd, const char *name, size_t max_bytes,
			   struct error *err);
MUST_CHECK int buf_read_file(struct buf *buf, const char *path, size_t max_bytes,
			     struct error *err);
/* For a confined process: buf_read_file() calls this in place of open(). Set it before any thread.
 */
void buf_set_opener(int (*open_to_read)(const char *path));
/* Writes all of the buffer to a blocking descriptor. */
MUST_CHECK int buf_write_fd(const struct buf *buf, int fd, const char *name, struct error *err);
