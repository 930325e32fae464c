#include "sandbox/supervisor/control/message.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16 };

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(CONTROL_MAX_FDS * sizeof(int))];
};

static int send_all(int socket, const struct buf *bytes, const int *fds, size_t fd_count)
{
	struct iovec rest = { bytes->data, bytes->len };
	struct msghdr packet = { .msg_iov = &rest, .msg_iovlen = 1 };
	union rights rights = { .space = { 0 } };

	if (fd_count) {
		rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), fds, fd_count * sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	while (rest.iov_len) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));

		if (sent < 0)
			return -1;
		rest.iov_base = (char *)rest.iov_base + sent;
		rest.iov_len -= (size_t)sent;
		packet.msg_controllen = 0;
	}
	return 0;
}

static int check_length(size_t len, struct error *err)
{
	if (len > CONTROL_MAX_BYTES)
		return error_set(err, "the message is larger than %d bytes", CONTROL_MAX_BYTES);
	return 0;
}

int control_message_send(int socket, const json_t *message, const int *fds, size_t fd_count,
			 struct error *err)
{
	struct buf bytes = BUF_INIT;
	uint32_t len = 0;
	int rc;

	buf_add(&bytes, &len, sizeof(len));
	doc_dump(&bytes, message);
	len = (uint32_t)(bytes.len - sizeof(len));
	memcpy(bytes.data, &len, sizeof(len));
	rc = check_length(bytes.len - sizeof(len), err);
	if (rc == 0 && send_all(socket, &bytes, fds, fd_count) < 0)
		rc = error_errno(err, "cannot write to the control socket");
	buf_release(&bytes);
	return rc;
}

static int receive_length(int socket, uint32_t *len, int *fds, size_t *fd_count, struct error *err)
{
	union rights rights;
	struct msghdr packet = {
		.msg_iov = &(struct iovec){ len, sizeof(*len) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		/* Not the padded size, in which the kernel would find room for one more. */
		.msg_controllen = fds ? CMSG_LEN(CONTROL_MAX_FDS * sizeof(int)) : 0,
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_WAITALL | MSG_CMSG_CLOEXEC));

	if (got < 0)
		return error_errno(err, "cannot read from the control socket");
	if (fds && CMSG_FIRSTHDR(&packet) && rights.header.cmsg_type == SCM_RIGHTS) {
		*fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds, CMSG_DATA(&rights.header), *fd_count * sizeof(int));
	}
	if (got != sizeof(*len))
		return error_set(err, "the control socket was closed");
	return check_length(*len, err);
}

/* Grows as bytes come, so that a length alone costs no memory. */
static int receive_bytes(int socket, struct buf *bytes, size_t len, struct error *err)
{
	while (bytes->len < len) {
		size_t wanted = len - bytes->len < CHUNK_BYTES ? len - bytes->len : CHUNK_BYTES;
		ssize_t got = TEMP_FAILURE_RETRY(read(socket, buf_reserve(bytes, wanted), wanted));

		if (got <= 0)
			return error_set(err, "a message on the control socket was cut short");
		buf_set_len(bytes, bytes->len + (size_t)got);
	}
	return 0;
}

json_t *control_message_receive(int socket, int *fds, size_t *fd_count, struct error *err)
{
	struct buf bytes = BUF_INIT;
	json_t *message = NULL;
	uint32_t len = 0;

	if (receive_length(socket, &len, fds, fd_count, err) == 0 &&
	    receive_bytes(socket, &bytes, len, err) == 0)
		message = doc_parse(buf_text(&bytes), bytes.len, err);
	buf_release(&bytes);
	return message;
}
