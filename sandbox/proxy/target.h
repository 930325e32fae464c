/* A host and a port that a client asks for, and which addresses are off limits. No I/O. */
#pragma once

#include "policy/host_port.h"

#include <netinet/in.h>

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

/* Whether the host is an IP address, which is then stored with the port. */
bool target_address(const struct host_port *target, union address *address);
/* Whether the host is, by its spelling alone, loopback or private. */
bool target_is_private(const struct host_port *target);

/* Loopback, private, link-local, shared, multicast or reserved, also when wrapped in IPv6. */
bool address_is_private(const union address *address);
/* Whether the address's first bits are those of network. */
bool address_within(const union address *address, const union address *network, unsigned bits);
