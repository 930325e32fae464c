#include "policy/base/buf.h"

enum { READ_STEP_BYTES = 16384 };

void buf_release(struct buf *buf)
{
	free(buf->data);
	*buf = BUF_INIT;
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
	char *data = buf->data ? buf->data : mem_strdup("");

	*buf = BUF_INIT;
	return data;
}

char *buf_reserve(struct buf *buf, size_t extra)
{
	if (!buf->data || buf->capacity - buf->len <= extra) {
		size_t needed = buf->len + extra + 1;

		buf->capacity = needed + (needed < 128 ? 64 : buf->len / 2);
		buf->data = mem_resize(buf->data, buf->capacity, 1);
		buf->data[buf->len] = '\0';
	}
	return buf->data + buf->len;
}

void buf_set_len(struct buf *buf, size_t len)
{
	buf->len = len;
	if (buf->data)
		buf->data[len] = '\0';
}

void buf_drop(struct buf *buf, size_t len)
{
	if (len == 0)
		return;
	memmove(buf->data, buf->data + len, buf->len - len);
	buf_set_len(buf, buf->len - len);
}

void buf_move(struct buf *buf, struct buf *from)
{
	struct buf empty = *buf;

	if (buf->len || !from->len) {
		buf_add(buf, from->data, from->len);
		buf_set_len(from, 0);
		return;
	}
	*buf = *from;
	*from = empty;
}

void buf_add(struct buf *buf, const void *bytes, size_t len)
{
	if (len == 0)
		return;
	memcpy(buf_reserve(buf, len), bytes, len);
	buf_set_len(buf, buf->len + len);
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf_set_len(buf, buf->len + 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	size_t room = 64;

	for (;;) {
		char *end = buf_reserve(buf, room);
		va_list args;

		room = buf->capacity - buf->len;
		va_start(args, format);
		int len = vsnprintf(end, room, format, args);
		va_end(args);
		if (len < 0)
			abort();
		if ((size_t)len < room) {
			buf->len += (size_t)len;
			return;
		}
		room = (size_t)len;
	}
}

int buf_read_fd(struct buf *buf, int fd, const char *name, size_t max_bytes, struct error *err)
{
	size_t start = buf->len;

	while (buf->len - start <= max_bytes) {
		ssize_t got = read(fd, buf_reserve(buf, READ_STEP_BYTES), READ_STEP_BYTES);

		if (got == 0)
			return 0;
		if (got > 0)
			buf_set_len(buf, buf->len + (size_t)got);
		else if (errno != EINTR)
			return error_errno(err, "cannot read %s", name);
	}
	error_fill(err, 0, "%s is larger than the limit of %zu bytes", name, max_bytes);
	err->code = EFBIG;
	return -1;
}

static int (*opener)(const char *path);

void buf_set_opener(int (*open_to_read)(const char *path))
{
	opener = open_to_read;
}

int buf_read_file(struct buf *buf, const char *path, size_t max_bytes, struct error *err)
{
	int fd = opener ? opener(path) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_errno(err, "cannot read %s", path);
	int rc = buf_read_fd(buf, fd, path, max_bytes, err);
	close(fd);
	return rc;
}

int buf_write_fd(const struct buf *buf, int fd, const char *name, struct error *err)
{
	for (size_t done = 0; done < buf->len;) {
		ssize_t put = write(fd, buf->data + done, buf->len - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return error_errno(err, "cannot write %s", name);
	}
	return 0;
}
