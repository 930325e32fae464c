#include "policy/base/message.h"

enum { CHUNK_BYTES = 1 << 16, NO_TEXT = -1 };

struct header {
	uint32_t kind;
	uint32_t len;
};

union ancillary {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

ssize_t packet_send(int socket, const struct packet *packet)
{
	struct msghdr header = { .msg_iov = packet->parts, .msg_iovlen = packet->part_count };
	size_t size = packet->fd_count * sizeof(int);
	union ancillary extra = { 0 };

	if (size > 0) {
		header.msg_control = &extra;
		header.msg_controllen = CMSG_SPACE(size);
		extra.aligned.cmsg_level = SOL_SOCKET;
		extra.aligned.cmsg_type = SCM_RIGHTS;
		extra.aligned.cmsg_len = CMSG_LEN(size);
		memcpy(extra.bytes + CMSG_LEN(0), packet->fds, size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
}

static void read_ancillary(const struct cmsghdr *part, struct packet *packet)
{
	if (part->cmsg_type == SCM_CREDENTIALS)
		memcpy(&packet->sender, CMSG_DATA(part), sizeof(pid_t));
	for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
	     at += sizeof(int)) {
		int fd;

		memcpy(&fd, CMSG_DATA(part) + at, sizeof(fd));
		if (packet->fds && packet->fd_count < MESSAGE_MAX_FDS)
			packet->fds[packet->fd_count++] = fd;
		else
			close(fd);
	}
}

ssize_t packet_receive(int socket, struct packet *packet, int flags)
{
	union ancillary extra;
	struct msghdr header = { .msg_iov = packet->parts,
				 .msg_iovlen = packet->part_count,
				 .msg_control = &extra,
				 .msg_controllen = sizeof(extra) };
	ssize_t len = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));

	packet->fd_count = 0;
	if (len < 0)
		return -1;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part))
		read_ancillary(part, packet);
	if (!(header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
		return len;
	while (packet->fd_count)
		close(packet->fds[--packet->fd_count]);
	errno = EMSGSIZE;
	return -1;
}

void message_release(struct message *message)
{
	for (size_t i = 0; message->received && i < message->fd_count; i++)
		fd_close(message->fds[i]);
	buf_release(&message->body);
	*message = (struct message){ 0 };
}

void message_add_int(struct message *message, int64_t value)
{
	buf_add(&message->body, &value, sizeof(value));
}

void message_add_text(struct message *message, const char *text)
{
	message_add_int(message, text ? (int64_t)strlen(text) : NO_TEXT);
	if (text)
		buf_add(&message->body, text, strlen(text) + 1);
}

void message_add_texts(struct message *message, char *const *texts)
{
	for (; texts && *texts; texts++)
		message_add_text(message, *texts);
	message_add_text(message, NULL);
}

void message_add_bytes(struct message *message, const struct buf *bytes)
{
	message_add_int(message, (int64_t)bytes->len);
	buf_add(&message->body, buf_text(bytes), bytes->len);
}

void message_add_json(struct message *message, const json_t *json)
{
	struct buf text = BUF_INIT;

	if (json)
		jsonx_dump(&text, json);
	message_add_text(message, text.data);
	buf_release(&text);
}

static const char *take_bytes(struct message *message, size_t len)
{
	message->malformed |= len > message->body.len - message->taken;
	if (message->malformed)
		return NULL;
	message->taken += len;
	return message->body.data + message->taken - len;
}

int64_t message_take_int(struct message *message, int64_t least, int64_t most)
{
	const char *bytes = take_bytes(message, sizeof(int64_t));
	int64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, sizeof(value));
	message->malformed |= value < least || value > most;
	return message->malformed ? 0 : value;
}

bool message_take_flag(struct message *message)
{
	return message_take_int(message, false, true);
}

const char *message_take_text(struct message *message)
{
	int64_t len = message_take_int(message, NO_TEXT, MESSAGE_MAX_BYTES);
	const char *text = len == NO_TEXT ? NULL : take_bytes(message, (size_t)len + 1);

	message->malformed |= text && memchr(text, '\0', (size_t)len + 1) != text + len;
	return message->malformed ? NULL : text;
}

char *message_take_copy(struct message *message)
{
	const char *text = message_take_text(message);

	return text ? mem_strdup(text) : NULL;
}

void message_take_texts(struct message *message, struct strlist *list)
{
	for (const char *text; (text = message_take_text(message));)
		strlist_add(list, text);
}

void message_take_bytes(struct message *message, struct buf *bytes, size_t most)
{
	const size_t len = (size_t)message_take_int(message, 0, (int64_t)most);
	const char *start = len ? take_bytes(message, len) : NULL;

	if (start)
		buf_add(bytes, start, len);
}

json_t *message_take_json(struct message *message)
{
	const char *text = message_take_text(message);
	json_t *json = text ? jsonx_parse_strict(text, strlen(text)) : NULL;

	message->malformed |= text && !json;
	return json;
}

int message_check(const struct message *message, struct error *err)
{
	if (message->malformed || message->taken != message->body.len)
		return error_set(err, "a message is malformed");
	return 0;
}

static int check_length(size_t len, struct error *err)
{
	if (len > MESSAGE_MAX_BYTES)
		error_fill(err, EMSGSIZE, "a message is larger than %d bytes", MESSAGE_MAX_BYTES);
	return len > MESSAGE_MAX_BYTES ? -1 : 0;
}

int message_send(int socket, const struct message *message, struct error *err)
{
	struct header header = { message->kind, (uint32_t)message->body.len };
	struct iovec parts[] = { { &header, sizeof(header) },
				 { message->body.data, message->body.len } };
	struct packet packet = { parts, COUNT_OF(parts), (int *)message->fds, message->fd_count,
				 0 };

	if (check_length(message->body.len, err) < 0)
		return -1;
	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = packet_send(socket, &packet);

		if (sent < 0)
			return error_errno(err, "cannot send a message");
		for (size_t i = 0, left = (size_t)sent; i < COUNT_OF(parts) && left; i++) {
			size_t step = left < parts[i].iov_len ? left : parts[i].iov_len;

			parts[i] = (struct iovec){ (char *)parts[i].iov_base + step,
						   parts[i].iov_len - step };
			left -= step;
		}
		packet.fd_count = 0;
	}
	return 0;
}

void message_send_error(int socket, const struct error *err)
{
	struct message message = { 0 };

	message_add_text(&message, err->text);
	(void)!message_send(socket, &message, ERROR_IGNORED);
	message_release(&message);
}

static int cut_short(ssize_t got, struct error *err)
{
	return got < 0 ? error_errno(err, "cannot receive a message")
		       : error_set(err, "the connection was closed");
}

/* Grows as bytes come, so that a length alone costs no memory. */
static int receive_body(int socket, struct buf *body, size_t len, struct error *err)
{
	while (body->len < len) {
		size_t wanted = len - body->len < CHUNK_BYTES ? len - body->len : CHUNK_BYTES;
		ssize_t got = TEMP_FAILURE_RETRY(read(socket, buf_reserve(body, wanted), wanted));

		if (got <= 0)
			return cut_short(got, err);
		buf_set_len(body, body->len + (size_t)got);
	}
	return 0;
}

int message_receive(int socket, struct message *message, struct error *err)
{
	struct header header;
	struct packet packet = { &(struct iovec){ &header, sizeof(header) }, 1, message->fds, 0,
				 0 };

	message_release(message);
	ssize_t got = packet_receive(socket, &packet, MSG_WAITALL);
	message->received = true;
	message->fd_count = packet.fd_count;
	if (got != sizeof(header))
		return cut_short(got, err);
	if (check_length(header.len, err) < 0 ||
	    receive_body(socket, &message->body, header.len, err) < 0)
		return -1;
	message->kind = header.kind;
	if (message->kind)
		return 0;
	const char *cause = message_take_text(message);
	error_fill(err, 0, "%s", cause ? cause : "a message is malformed");
	err->code = EREMOTE;
	return -1;
}
