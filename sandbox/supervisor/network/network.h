/*
 * The only way out of a sandbox's network. It accepts connections, on the proxy's port and on
 * single ports in either direction, and has approvd-proxy read them. It settles each host, looks it
 * up and connects, but reads no byte of a connection itself. Main thread only.
 */
#pragma once

#include "policy/base/message.h"
#include "sandbox/proxy/proxy_protocol.h"

struct network;
struct sandbox;

/* Everything is borrowed, and must outlive the network. */
struct network_options {
	const struct policy *policy;
	const struct plan *plan;
	const struct upstream_env *upstream_env;
	struct ask *ask;           /* reviews a host, and keeps the refusals */
	struct commands *commands; /* finds the command behind a connection */
	struct terminal *terminal; /* where a failure of the proxy is told */
	/* Patterns of the hosts that the agent's own process may reach unreviewed. */
	const struct strlist *agent_hosts;
};

/* Binds the ports to publish. Starts no thread and no process. */
MUST_CHECK struct network *network_new(const struct network_options *options, struct error *err);
/* Starts to accept, unless it already does. The sandbox must outlive the network. */
MUST_CHECK int network_start(struct network *network, struct sandbox *sandbox, struct error *err);
/* Ends every connection and the proxy, and waits for the threads. Close the ask first. */
void network_free(struct network *network);
/* The proxy may have been taken over, so only a host that is already normalised is taken. */
MUST_CHECK bool network_take_request(struct proxy_request *request, const struct message *message);
