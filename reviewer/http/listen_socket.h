/* A TCP socket to listen on. */
#pragma once

#include "policy/base/error.h"

struct listen_socket {
	int fd;
	bool loopback;
	char text[128]; /* HOST:PORT, with the port that was given out for 0 */
};

/* where is HOST:PORT or [IPV6]:PORT. An empty host is every IPv4 address. */
MUST_CHECK int listen_socket_open(struct listen_socket *address, const char *where,
				  struct error *err);
