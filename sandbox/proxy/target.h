/* A host and a port that a client asks for, and which addresses are off limits. No I/O. */
#pragma once

#include "policy/domain.h"

#include <netinet/in.h>

struct target {
	char host[DOMAIN_SIZE]; /* normalised */
	int port;
};

enum { TARGET_TEXT_SIZE = DOMAIN_SIZE + sizeof("[]:65535") };

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

/* Reads "host:port" or "[address]:port". With a default_port of 0 the port must be there. */
MUST_CHECK int target_parse(struct target *target, const char *text, size_t len, int default_port,
			    struct error *err);
/* Writes the same form, without the port when that is default_port. */
void target_format(const struct target *target, int default_port, char text[TARGET_TEXT_SIZE]);
/* Whether the host is an IP address, which is then stored with the port. */
bool target_address(const struct target *target, union address *address);
/* Whether the host is, by its spelling alone, loopback or private. */
bool target_is_private(const struct target *target);

/* Loopback, private, link-local, shared, multicast or reserved, also when wrapped in IPv6. */
bool address_is_private(const union address *address);
/* Whether the address's first bits are those of network. */
bool address_within(const union address *address, const union address *network, unsigned bits);
