/* Looks a host up, and connects to the very addresses that were found. Safe from any thread. */
#pragma once

#include "sandbox/supervisor/network/ip_address.h"

enum { TCP_MAX_ADDRESSES = 16, TCP_TIMEOUT_MS = 30000 };

struct sandbox;

struct tcp_addresses {
	union ip_address items[TCP_MAX_ADDRESSES];
	size_t count;
};

/* Every wait ends at once when stop becomes readable, or the peer of socket closes it. */
struct tcp_cancel {
	int stop, socket;
};

MUST_CHECK int tcp_look_up(struct tcp_addresses *addresses, const struct host_port *destination,
			   struct tcp_cancel cancel, int timeout_ms, struct error *err);
/*
 * Returns a non-blocking socket to the first address that answers; a silent one does not hold up
 * the next. It is made in the network of inside, or with NULL in the host's.
 */
MUST_CHECK int tcp_connect(const struct tcp_addresses *addresses, struct sandbox *inside,
			   struct tcp_cancel cancel, struct error *err);
