/*
 * The only way out of a sandbox's network. It accepts connections, and hands each to the proxy,
 * which reads it, and the connector, which looks up and connects. It judges the host for the
 * connector, and reads no byte of a connection or of a DNS reply. Main thread only.
 */
#pragma once

#include "policy/base/worker.h"
#include "sandbox/plan/plan.h"

struct message;

enum { NETWORK_MAX_LISTENERS = 1 + 2 * PLAN_MAX_PORTS };

struct network_listener {
	int fd;                 /* non-blocking */
	int port;               /* where it leads on a loopback; 0 for the proxy's own port */
	struct sandbox *inside; /* whose loopback that is, or NULL for the host's */
};

/* The caller fills all but the last two. What it names must outlive the worker. */
struct network {
	const struct policy *policy;
	const struct plan *plan;
	struct ask *ask;                    /* reviews a host, and keeps the refusals */
	struct commands *commands;          /* finds the command behind a connection */
	struct inspector_client *inspector; /* says what a push holds */
	struct terminal *terminal;          /* where a failure to start a helper is told */
	/* Patterns of the hosts that the agent's own process may reach unreviewed. */
	const struct strlist *agent_hosts;
	const struct plan_ports *agent_ports; /* the same on the host's loopback */
	int64_t began_ms;                     /* by clock_wall_ms() */
	struct helper *proxy, *connector, *credential_finder;
	struct network_listener listeners[NETWORK_MAX_LISTENERS];
	size_t listener_count;
	bool told_of_failed_start;
	struct worker worker; /* stopping it ends every connection; close the ask first */
};

/* Fills an empty message with the answer to CREDENTIALS_TRUST. Safe from any thread. */
MUST_CHECK int network_find_trust(const struct network *network, struct message *trust,
				  struct error *err);
MUST_CHECK int network_start(struct network *network, struct error *err);
