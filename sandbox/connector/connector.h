/*
 * The connector looks up hosts and connects to them, so it is the one reader of DNS replies. It has
 * the host's network, and reads only the system's files. It reads no byte of a connection: it asks
 * the proxy where a client wants to go, and the supervisor whether it may.
 */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

/* Its environment names the host's own proxies. local_names: it may ask Avahi for a name. */
_Noreturn void connector_serve(bool local_names);
/* The proxy may have been taken over, so only a host that is already normalised is taken. */
MUST_CHECK bool connector_take_request(struct proxy_request *request,
				       const struct message *message);
