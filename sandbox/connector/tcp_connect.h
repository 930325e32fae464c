/*
 * The way to a host: which addresses are off limits, whether the host's own proxy lies between, and
 * the look-up and connection. Safe from any thread.
 */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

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

enum { TCP_MAX_ADDRESSES = 16, TCP_TIMEOUT_MS = 30000 };

struct tcp_addresses {
	union ip_address items[TCP_MAX_ADDRESSES];
	size_t count;
};

/* Every wait ends at once when stop becomes readable, or the peer of socket closes it. */
struct tcp_cancel {
	int stop, socket;
};

/* Non-blocking sockets of another network, one of each family. Either may be -1. */
struct tcp_sockets {
	int four, six;
};

MUST_CHECK int tcp_look_up(struct tcp_addresses *addresses, const struct host_port *destination,
			   struct tcp_cancel cancel, int timeout_ms, struct error *err);
/*
 * Returns a non-blocking socket to the first address that answers; a silent one does not hold up
 * the next. It is a copy of one of inside, or with NULL a new one in the host's network.
 */
MUST_CHECK int tcp_connect(const struct tcp_addresses *addresses, const struct tcp_sockets *inside,
			   struct tcp_cancel cancel, struct error *err);

/* The host's own proxy for a request. Its variable is NULL if the way is direct. */
const struct upstream *destination_upstream(const struct upstream_env *env,
					    const struct proxy_request *request);
