/* Serves one connection to the proxy's port, on the calling thread. */
#pragma once

#include "sandbox/proxy/proxy.h"
#include "sandbox/proxy/upstream.h"

void client_serve(struct stream *client, const struct proxy_options *options,
		  const struct upstreams *upstreams);
