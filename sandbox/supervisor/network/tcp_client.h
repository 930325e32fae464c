/* The supervisor's part in one accepted connection, on a thread of its own. */
#pragma once

#include "sandbox/proxy/proxy_protocol.h"
#include "sandbox/supervisor/helper.h"
#include "sandbox/supervisor/network/network.h"

struct tcp_client {
	const struct network_options *options;
	int fd;
	struct helper_call proxy;
	int stop;               /* borrowed; readable once the run ends */
	int port;               /* where it leads on a loopback; 0 if it is to say where */
	struct sandbox *inside; /* whose loopback that is, or NULL for the host's */
};

/* Takes the client, and returns when its connection has ended. */
void *tcp_client_serve(void *client);
void tcp_client_free(struct tcp_client *client);
/* The proxy may have been taken over, so only a host that is already normalised is taken. */
MUST_CHECK bool tcp_client_take_request(struct proxy_request *request,
					const struct message *message);
