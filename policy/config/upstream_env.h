/* The host's own proxies, as this process's environment names them. */
#pragma once

#include "policy/domain.h"

enum upstream_kind { UPSTREAM_NONE, UPSTREAM_HTTP, UPSTREAM_SOCKS };

/* Zeroed, there is none. */
struct upstream {
	const char *variable;
	enum upstream_kind kind; /* UPSTREAM_NONE with a variable: its URL is unusable */
	struct host_port server;
	bool has_login;
	struct buf user, password;
};

/* An entry of no_proxy: a name with its subdomains, an address, or a range of addresses. */
struct upstream_exception {
	struct host_port named;
	bool any_port;
	bool is_range;
	unsigned bits; /* of a range */
};

struct upstream_env {
	struct upstream for_tunnels, for_requests;
	struct upstream_exception *exceptions; /* the loopback is always among them */
	size_t exception_count;
};

/* Adds NAME=VALUE for each variable that is read, for a process that is to read them instead. */
void upstream_env_pass_on(struct strlist *variables);
void upstream_env_init(struct upstream_env *env);
void upstream_env_release(struct upstream_env *env);
