/* One request on its way through a route. It lives until its exchange is over. */
#pragma once

#include "reviewer/http/service.h"

struct api_call {
	struct service *service;
	struct http_exchange *exchange;
	const struct route *route;
	const void *detail; /* the route's own */
	char *name;         /* what stood for the route's {placeholder}, decoded; or NULL */
	json_t *query;      /* an object of strings, or NULL if there are none */
	json_t *kept;       /* for the handler to set, to keep a document alive */
	struct token caller;
	struct token_auth_request check;
	/* Filled in for the caller, but for done; the call holds a reference to its policy. */
	struct engine_request request;
};
