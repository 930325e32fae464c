/*
 * The messages between the supervisor and the connector. Each client has a helper connection of its
 * own, so the connector never says which client it asks for.
 */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

#define CONNECTOR_PRIVATE_REASON                                                                  \
	"It is a loopback or private address. The user can open a local port with --allow-port, " \
	"or all such addresses with allow_local_binding."

enum connector_message {
	/* The supervisor opens with one of these. */
	CONNECTOR_PING = PROXY_PING,
	/*
	 * The client's socket, and its connection to the proxy. The body is the port that it leads
	 * to on a loopback, or 0 if it speaks HTTP or SOCKS, and whether that port is published.
	 * For one that is, an IPv4 socket of the sandbox's follows, and an IPv6 one if it has any.
	 */
	CONNECTOR_CLIENT,
	/*
	 * An opened client's connection to the proxy, which is to get a socket. The body is a host
	 * and port that were allowed, or NULL and a port on the loopback, whether it is for TLS,
	 * and whether private addresses are open. The last word says whether it got one.
	 */
	CONNECTOR_SERVER,
	/* The connector asks. The host and port, and whether they are spelled as private ones. */
	CONNECTOR_JUDGE,
	CONNECTOR_RECORD, /* why a host that was allowed is refused after all */
	/* The supervisor answers either. */
	CONNECTOR_REFUSED, /* what the client is told */
	CONNECTOR_ALLOWED, /* whether private addresses are open */
	CONNECTOR_OPENED,  /* the supervisor answers the proxy itself */
	/* The connector's last word: whether the proxy has yet to say its own. */
	CONNECTOR_DONE,
};
