/*
 * Answers the proxy for each request on an opened connection. The order is the promise: a request
 * is judged, then its credentials are fetched, and only then is its host looked up.
 */
#pragma once

#include "sandbox/supervisor/network/host_check.h"

/*
 * Returns when the proxy is done with the client, or the run ends. Fails if a helper does. client
 * is a socket that the proxy has yet to get, or -1.
 */
MUST_CHECK int request_check_serve(struct host_check *check, struct helper_call *proxy,
				   struct helper_call *connector, int client);
/* The same, once the proxy has its client, until the worker stops. With a NULL connector it gets no
 * server. */
MUST_CHECK int request_check_follow(struct host_check *check, struct helper_call *proxy,
				    struct helper_call *connector, const struct worker *worker);
