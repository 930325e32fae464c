/*
 * The only way out of a sandbox's network. One port speaks HTTP, CONNECT and SOCKS5; a connection
 * is held until its host is settled, before any DNS look-up. Also relays single ports in either
 * direction. It runs on threads of its own, so start it after the supervisor has forked.
 */
#pragma once

#include "policy/config/config.h"

struct ask;
struct commands;
struct policy;
struct proxy;

/* Everything is borrowed, and must outlive the proxy. */
struct proxy_options {
	const struct config *config;
	const struct policy *policy;
	struct ask *ask;           /* reviews a host, and keeps the refusals */
	struct commands *commands; /* finds the command behind a connection */
	/* Patterns of the hosts that the agent's own process may reach unreviewed, or NULL. */
	const struct strlist *agent_hosts;
	/* Makes a TCP socket in the sandbox's network, or returns -1. Called from any thread. */
	int (*socket_inside)(void *arg, int family);
	void *arg;
};

/* Reads the host's own proxy from the environment. */
MUST_CHECK struct proxy *proxy_new(const struct proxy_options *options, struct error *err);
/* Takes a listening socket that was made inside, and serves the proxy on it. */
MUST_CHECK int proxy_serve(struct proxy *proxy, int listener, struct error *err);
/* Takes a listening socket that was made inside, and relays it to port on the host's loopback. */
MUST_CHECK int proxy_allow_port(struct proxy *proxy, int listener, int port, struct error *err);
/* Listens at port on the host's loopback, and relays it to the same port inside. */
MUST_CHECK int proxy_publish(struct proxy *proxy, int port, struct error *err);
/* Ends every connection and waits for the threads. Make waiting reviews fail first. */
void proxy_free(struct proxy *proxy);
