#include "sandbox/proxy/dial.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { HEAD_START_MS = 250 };

struct lookup {
	struct host_port target;
	int reply;
};

struct answer {
	int code;
	struct addresses addresses;
};

/* getaddrinfo() cannot be interrupted, so it runs on a thread that nobody has to wait for. */
static void *look_up(void *arg)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct lookup *lookup = arg;
	struct answer answer = { 0 };
	struct addresses *found = &answer.addresses;
	struct addrinfo *list = NULL;
	char port[sizeof("65535")];

	snprintf(port, sizeof(port), "%d", lookup->target.port);
	answer.code = getaddrinfo(lookup->target.host, port, &hints, &list);
	for (struct addrinfo *at = list; at && found->count < DIAL_MAX_ADDRESSES; at = at->ai_next)
		if (at->ai_addrlen <= sizeof(union address))
			memcpy(&found->items[found->count++], at->ai_addr, at->ai_addrlen);
	if (list)
		freeaddrinfo(list);
	send(lookup->reply, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(lookup->reply);
	free(lookup);
	return NULL;
}

/* Returns the socket on which the answer arrives. */
static int start_lookup(const struct host_port *target)
{
	struct lookup *lookup;
	pthread_t thread;
	int ends[2], code;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	lookup = mem_alloc(sizeof(*lookup));
	*lookup = (struct lookup){ *target, ends[1] };
	code = pthread_create(&thread, NULL, look_up, lookup);
	if (code == 0) {
		pthread_detach(thread);
		return ends[0];
	}
	close(ends[0]);
	close(ends[1]);
	free(lookup);
	errno = code;
	return -1;
}

int dial_resolve(struct addresses *addresses, const struct host_port *target, int stop,
		 int timeout_ms, struct error *err)
{
	struct answer answer;
	int fd, rc = 0;

	addresses->count = target_address(target, &addresses->items[0]);
	if (addresses->count)
		return 0;
	fd = start_lookup(target);
	if (fd < 0 || stream_wait(fd, POLLIN, stop, clock_steady_ms() + timeout_ms) < 0 ||
	    recv(fd, &answer, sizeof(answer), 0) != sizeof(answer))
		rc = error_errno(err, "cannot look up %s", target->host);
	else if (answer.code)
		rc = error_set(err, "cannot look up %s: %s", target->host,
			       gai_strerror(answer.code));
	else
		*addresses = answer.addresses;
	if (fd >= 0)
		close(fd);
	return rc;
}

void dial_loopback(struct addresses *addresses, int port)
{
	target_address(&(struct host_port){ "127.0.0.1", port }, &addresses->items[0]);
	target_address(&(struct host_port){ "::1", port }, &addresses->items[1]);
	addresses->count = 2;
}

static int start_connect(const union address *address, struct socket_maker maker, int *cause)
{
	int family = address->any.sa_family;
	int fd = maker.make ? maker.make(maker.arg, family)
			    : socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
	    (connect(fd, &address->any, sizeof(*address)) == 0 || errno == EINPROGRESS))
		return fd;
	*cause = errno;
	if (fd >= 0)
		close(fd);
	return -1;
}

/* Takes the first that has connected out of tries, and closes those that have failed. */
static int take_connected(struct pollfd *tries, size_t count, size_t *open, int *cause)
{
	for (struct pollfd *try = tries; try < tries + count; try++) {
		int fd = try->fd;

		if (!try->revents)
			continue;
		try->fd = -1;
		--*open;
		if (getsockopt(fd, SOL_SOCKET, SO_ERROR, cause, &(socklen_t){ sizeof(*cause) }) ==
			    0 &&
		    !*cause)
			return fd;
		close(fd);
	}
	return -1;
}

int dial_connect(struct stream *stream, const struct addresses *addresses,
		 struct socket_maker maker, struct error *err)
{
	struct pollfd fds[1 + DIAL_MAX_ADDRESSES] = { { stream->stop, POLLIN, 0 } },
			      *tries = fds + 1;
	int64_t deadline = clock_steady_ms() + STREAM_TIMEOUT_MS;
	size_t started = 0, open = 0;
	int cause = ETIMEDOUT;

	while (stream->fd < 0 && (open || started < addresses->count) && !fds[0].revents &&
	       clock_steady_ms() < deadline) {
		if (started < addresses->count) {
			int fd = start_connect(&addresses->items[started], maker, &cause);

			tries[started++] = (struct pollfd){ fd, POLLOUT, 0 };
			if (fd < 0)
				continue;
			open++;
		}
		if (poll(fds, 1 + started, HEAD_START_MS) > 0)
			stream->fd = take_connected(tries, started, &open, &cause);
	}
	for (size_t i = 0; i < started; i++)
		if (tries[i].fd >= 0)
			close(tries[i].fd);
	errno = open ? ETIMEDOUT : cause;
	return stream->fd >= 0 ? 0 : error_errno(err, "cannot connect");
}
