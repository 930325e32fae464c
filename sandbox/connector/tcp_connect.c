#include "sandbox/connector/tcp_connect.h"

#include <netdb.h>

enum { HEAD_START_MS = 250 };

/* The question and the answer of a look-up. */
struct lookup {
	struct host_port destination;
	int socket; /* the thread's end */
	int code;
	struct tcp_addresses found;
};

/* getaddrinfo() cannot be interrupted, so it runs on a thread that nobody has to wait for. */
static void *look_up(void *arg)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct lookup *lookup = arg;
	struct tcp_addresses *found = &lookup->found;
	struct addrinfo *list = NULL;
	char port[sizeof("65535")];

	snprintf(port, sizeof(port), "%d", lookup->destination.port);
	lookup->code = getaddrinfo(lookup->destination.host, port, &hints, &list);
	for (struct addrinfo *at = list; at && found->count < TCP_MAX_ADDRESSES; at = at->ai_next)
		if (at->ai_addrlen <= sizeof(union ip_address))
			memcpy(&found->items[found->count++], at->ai_addr, at->ai_addrlen);
	if (list)
		freeaddrinfo(list);
	send(lookup->socket, lookup, sizeof(*lookup), MSG_NOSIGNAL);
	close(lookup->socket);
	free(lookup);
	return NULL;
}

/* Takes socket, on whose other end the answer arrives. Fails with errno. */
static int start_lookup(const struct host_port *destination, int socket)
{
	struct lookup *lookup = mem_alloc(sizeof(*lookup));
	pthread_t thread;

	*lookup = (struct lookup){ .destination = *destination, .socket = socket };
	errno = pthread_create(&thread, NULL, look_up, lookup);
	if (errno == 0)
		return pthread_detach(thread);
	close(socket);
	free(lookup);
	return -1;
}

static int await_lookup(int fd, struct lookup *answer, struct tcp_cancel cancel, int timeout_ms)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 },
				{ cancel.stop, POLLIN, 0 },
				{ cancel.socket, 0, 0 } };

	TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), timeout_ms));
	errno = fds[1].revents || fds[2].revents ? ECANCELED : ETIMEDOUT;
	return fds[0].revents && recv(fd, answer, sizeof(*answer), MSG_WAITALL) == sizeof(*answer)
		       ? 0
		       : -1;
}

int tcp_look_up(struct tcp_addresses *addresses, const struct host_port *destination,
		struct tcp_cancel cancel, int timeout_ms, struct error *err)
{
	struct lookup answer;
	int ends[2], rc = 0;

	addresses->count = ip_address_parse(&addresses->items[0], destination);
	if (addresses->count)
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot look up %s", destination->host);
	if (start_lookup(destination, ends[1]) < 0 ||
	    await_lookup(ends[0], &answer, cancel, timeout_ms) < 0)
		rc = error_errno(err, "cannot look up %s", destination->host);
	else if (answer.code)
		rc = error_set(err, "cannot look up %s: %s", destination->host,
			       gai_strerror(answer.code));
	else
		*addresses = answer.found;
	close(ends[0]);
	return rc;
}

static int start_connect(const union ip_address *address, const struct tcp_sockets *inside,
			 int *cause)
{
	int family = address->any.sa_family, type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = inside ? fcntl(family == AF_INET ? inside->four : inside->six, F_DUPFD_CLOEXEC, 0)
			: socket(family, type, 0);

	if (fd >= 0 && (connect(fd, &address->any, sizeof(*address)) == 0 || errno == EINPROGRESS))
		return fd;
	*cause = errno;
	fd_close(fd);
	return -1;
}

/* Takes the first that has connected out of tries, and closes those that have failed. */
static int take_connected(struct pollfd *tries, size_t count, size_t *open, int *cause)
{
	for (struct pollfd *try = tries; try < tries + count; try++) {
		socklen_t size = sizeof(*cause);
		int fd = try->fd;

		if (!try->revents)
			continue;
		try->fd = -1;
		--*open;
		if (getsockopt(fd, SOL_SOCKET, SO_ERROR, cause, &size) == 0 && !*cause)
			return fd;
		close(fd);
	}
	return -1;
}

int tcp_connect(const struct tcp_addresses *addresses, const struct tcp_sockets *inside,
		struct tcp_cancel cancel, struct error *err)
{
	struct pollfd fds[2 + TCP_MAX_ADDRESSES] = { { cancel.stop, POLLIN, 0 },
						     { cancel.socket, 0, 0 } };
	struct pollfd *tries = fds + 2;
	int64_t deadline = clock_steady_ms() + TCP_TIMEOUT_MS;
	size_t started = 0, open = 0;
	int server = -1, cause = ETIMEDOUT;

	while (server < 0 && (open || started < addresses->count) && !fds[0].revents &&
	       !fds[1].revents && clock_steady_ms() < deadline) {
		if (started < addresses->count) {
			int fd = start_connect(&addresses->items[started], inside, &cause);

			tries[started++] = (struct pollfd){ fd, POLLOUT, 0 };
			if (fd < 0)
				continue;
			open++;
		}
		if (poll(fds, 2 + started, HEAD_START_MS) > 0)
			server = take_connected(tries, started, &open, &cause);
	}
	for (size_t i = 0; i < started; i++)
		fd_close(tries[i].fd);
	errno = open ? ETIMEDOUT : cause;
	return server >= 0 ? server : error_errno(err, "cannot connect");
}
