#include "sandbox/supervisor/network/tcp_connect.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "sandbox/backend/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { HEAD_START_MS = 250 };

struct lookup {
	struct host_port destination;
	int reply;
};

struct lookup_result {
	int code;
	struct tcp_addresses addresses;
};

/* getaddrinfo() cannot be interrupted, so it runs on a thread that nobody has to wait for. */
static void *look_up(void *arg)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct lookup *lookup = arg;
	struct lookup_result result = { 0 };
	struct tcp_addresses *found = &result.addresses;
	struct addrinfo *list = NULL;
	char port[sizeof("65535")];

	snprintf(port, sizeof(port), "%d", lookup->destination.port);
	result.code = getaddrinfo(lookup->destination.host, port, &hints, &list);
	for (struct addrinfo *at = list; at && found->count < TCP_MAX_ADDRESSES; at = at->ai_next)
		if (at->ai_addrlen <= sizeof(union ip_address))
			memcpy(&found->items[found->count++], at->ai_addr, at->ai_addrlen);
	if (list)
		freeaddrinfo(list);
	send(lookup->reply, &result, sizeof(result), MSG_NOSIGNAL);
	close(lookup->reply);
	free(lookup);
	return NULL;
}

/* Returns the socket on which the answer arrives. */
static int start_lookup(const struct host_port *destination)
{
	struct lookup *lookup;
	pthread_t thread;
	int ends[2], code;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	lookup = mem_alloc(sizeof(*lookup));
	*lookup = (struct lookup){ *destination, ends[1] };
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

static int await_lookup(int fd, struct tcp_cancel cancel, int timeout_ms)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 },
				{ cancel.stop, POLLIN, 0 },
				{ cancel.socket, 0, 0 } };

	TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), timeout_ms));
	errno = fds[1].revents || fds[2].revents ? ECANCELED : ETIMEDOUT;
	return fds[0].revents ? 0 : -1;
}

int tcp_look_up(struct tcp_addresses *addresses, const struct host_port *destination,
		struct tcp_cancel cancel, int timeout_ms, struct error *err)
{
	struct lookup_result result;
	int fd, rc = 0;

	addresses->count = ip_address_parse(&addresses->items[0], destination);
	if (addresses->count)
		return 0;
	fd = start_lookup(destination);
	if (fd < 0 || await_lookup(fd, cancel, timeout_ms) < 0 ||
	    recv(fd, &result, sizeof(result), 0) != sizeof(result))
		rc = error_errno(err, "cannot look up %s", destination->host);
	else if (result.code)
		rc = error_set(err, "cannot look up %s: %s", destination->host,
			       gai_strerror(result.code));
	else
		*addresses = result.addresses;
	if (fd >= 0)
		close(fd);
	return rc;
}

static int start_connect(const union ip_address *address, struct sandbox *inside, int *cause)
{
	int family = address->any.sa_family;
	int fd = inside ? sandbox_socket(inside, family, SOCK_STREAM | SOCK_CLOEXEC, 0)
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

int tcp_connect(const struct tcp_addresses *addresses, struct sandbox *inside,
		struct tcp_cancel cancel, struct error *err)
{
	struct pollfd fds[2 + TCP_MAX_ADDRESSES] = { { cancel.stop, POLLIN, 0 },
						     { cancel.socket, 0, 0 } },
			      *tries = fds + 2;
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
		if (tries[i].fd >= 0)
			close(tries[i].fd);
	errno = open ? ETIMEDOUT : cause;
	return server >= 0 ? server : error_errno(err, "cannot connect");
}
