/* IP addresses, and which of them are off limits to a sandbox. No I/O. */
#pragma once

#include "policy/domain.h"

#include <netinet/in.h>

union ip_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

/* Whether the host is an IP address, which is then stored with the port. */
bool ip_address_parse(union ip_address *address, const struct host_port *host_port);
/* Loopback, private, link-local, shared, multicast or reserved, also when wrapped in IPv6. */
bool ip_address_is_private(const union ip_address *address);
/* Whether the host is, by its spelling alone, loopback or private. */
bool ip_host_is_private(const struct host_port *host_port);
/* Whether the address's first bits are those of prefix. */
bool ip_address_within(const union ip_address *address, const union ip_address *prefix,
		       unsigned bits);
