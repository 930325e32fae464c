/* The host's own proxy, as the launcher's environment names it. Safe from any thread. */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"

struct upstream_env {
	const char *variable; /* NULL when the destination is reached directly */
	enum upstream_kind kind;
	struct host_port server;
	bool has_login;
	struct buf user, password;
};

/* Fails if the variable for this request holds an unusable URL. Release it either way. */
MUST_CHECK int upstream_env_init(struct upstream_env *upstream, const struct proxy_request *request,
				 struct error *err);
void upstream_env_release(struct upstream_env *upstream);
