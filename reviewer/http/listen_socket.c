#include "reviewer/http/listen_socket.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

static int resolve(const char *where, struct addrinfo **found, struct error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(where, ':');
	size_t bracket;
	int64_t port;
	char *host;
	int failure;

	if (!colon || text_to_int(colon + 1, 0, UINT16_MAX, &port, err) < 0)
		return error_set(err, "it must be HOST:PORT, with a port from 0 to 65535");
	bracket = where[0] == '[' && colon[-1] == ']';
	host = mem_strndup(where + bracket, (size_t)(colon - where) - 2 * bracket);
	failure = getaddrinfo(*host ? host : "0.0.0.0", colon + 1, &hints, found);
	free(host);
	return failure ? error_set(err, "%s", gai_strerror(failure)) : 0;
}

static void describe(struct listen_socket *address)
{
	struct sockaddr_storage bound = { 0 };
	socklen_t size = sizeof(bound);
	char host[96] = "", port[8] = "";

	getsockname(address->fd, (struct sockaddr *)&bound, &size);
	getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	address->loopback = text_starts(host, "127.") || text_is(host, "::1");
	snprintf(address->text, sizeof(address->text), strchr(host, ':') ? "[%s]:%s" : "%s:%s",
		 host, port);
}

int listen_socket_open(struct listen_socket *address, const char *where, struct error *err)
{
	struct addrinfo *found = NULL;
	const int on = 1;
	int fd, rc = 0;

	if (resolve(where, &found, err) < 0)
		return error_wrap(err, "cannot listen on %s", where);
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
		rc = error_errno(err, "cannot listen on %s", where);
		close(fd);
	} else {
		address->fd = fd;
		describe(address);
	}
	freeaddrinfo(found);
	return rc;
}
