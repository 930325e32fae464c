/* Follows an agent's transcript, a file of JSON lines that only grows. Each byte is read once. */
#include "sandbox/inspector/hook/conversation.h"

enum {
	/* Of a backlog, such as a resumed conversation, only this much is read in full... */
	TRANSCRIPT_RECENT_BYTES = 1 << 20,
	/* ...and this much is searched for the user's words. */
	TRANSCRIPT_MAX_BYTES = 1 << 30,
	TRANSCRIPT_LINE_MAX_BYTES = 16 << 20, /* a longer line is skipped */
	CHUNK_BYTES = 64 << 10,
};

struct line_reader {
	struct conversation *conversation;
	off_t line_start; /* where the bytes in pending begin */
	off_t recent;
	struct buf pending;
	bool skipping; /* the start of this line was dropped */
};

int transcript_open(const struct event *event)
{
	/* What a subagent's transcript gives as the user's was written by its parent. */
	if (!event->transcript || event->subagent || event->kind == EVENT_AFTER_TOOL)
		return -1;
	return open(event->transcript, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static void read_line(struct line_reader *reader, const char *line, size_t len)
{
	const struct hook_format *format = reader->conversation->format;
	enum row_kind kind = format->classify_row(line);

	if (kind == ROW_IGNORED || (kind == ROW_EVIDENCE && reader->line_start < reader->recent))
		return;
	json_t *row = jsonx_parse(line, len, ERROR_IGNORED);
	if (row)
		format->read_row(reader->conversation, row);
	json_decref(row);
}

/* The first `searched` bytes are known to hold no line's end. */
static void read_lines(struct line_reader *reader, size_t searched)
{
	char *line = reader->pending.data, *end = line + reader->pending.len, *newline;

	for (char *from = line + searched; (newline = memchr(from, '\n', (size_t)(end - from)));
	     from = line) {
		*newline = '\0';
		if (!reader->skipping)
			read_line(reader, line, (size_t)(newline - line));
		reader->skipping = false;
		reader->line_start += newline + 1 - line;
		line = newline + 1;
	}
	if (end - line > TRANSCRIPT_LINE_MAX_BYTES) {
		reader->skipping = true;
		reader->line_start += end - line;
		line = end;
	}
	if (line != reader->pending.data)
		memmove(reader->pending.data, line, (size_t)(end - line));
	buf_set_len(&reader->pending, (size_t)(end - line));
}

static off_t read_range(struct conversation *conversation, int fd, off_t start, off_t size)
{
	struct line_reader reader = { .conversation = conversation,
				      .line_start = start,
				      .recent = size - TRANSCRIPT_RECENT_BYTES };

	while (reader.line_start + (off_t)reader.pending.len < size) {
		size_t held = reader.pending.len;
		ssize_t count = pread(fd, buf_reserve(&reader.pending, CHUNK_BYTES), CHUNK_BYTES,
				      reader.line_start + (off_t)held);

		if (count <= 0)
			break;
		buf_set_len(&reader.pending, held + (size_t)count);
		read_lines(&reader, held);
	}
	buf_release(&reader.pending);
	return reader.line_start;
}

void transcript_read(struct conversation *conversation, int fd)
{
	char identity[48], position[24];
	int64_t start = 0;
	struct stat file;

	if (!conversation->format->read_row || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))
		return;
	snprintf(identity, sizeof(identity), "%jx:%jx", (uintmax_t)file.st_dev,
		 (uintmax_t)file.st_ino);
	const char *noted = conversation_recall(conversation, "offsets", identity);
	/* A file that has shrunk is followed from its new end: its past was entered already. */
	if (noted && text_to_int(noted, 0, file.st_size, &start, ERROR_IGNORED) < 0)
		start = file.st_size;
	if (file.st_size - start > TRANSCRIPT_MAX_BYTES)
		start = file.st_size - TRANSCRIPT_MAX_BYTES;
	snprintf(position, sizeof(position), "%jd",
		 (intmax_t)read_range(conversation, fd, start, file.st_size));
	conversation_note(conversation, "offsets", identity, position);
}
