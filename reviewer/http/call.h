/* What a route's handler works with: the server's parts, and one admitted request. */
#pragma once

#include "reviewer/engine/engine.h"
#include "reviewer/http/access.h"
#include "reviewer/http/courier.h"
#include "reviewer/http/listener.h"
#include "reviewer/http/metrics.h"
#include "reviewer/http/rate.h"
#include "reviewer/http/tenants.h"

enum service_kind {
	SERVICE_HOSTED,  /* over TCP, for the holders of the store's tokens */
	SERVICE_LOCAL,   /* over a Unix socket, for its owner */
	SERVICE_CONSOLE, /* over loopback, for the owner, who is known by a one-off token */
};

struct service {
	enum service_kind kind;
	const struct config *config; /* as it was at the start */
	struct token owner;
	const char *console_token;
	struct listener *listener;
	struct courier *courier;

	/* With an endpoint there is a policy that can tighten, and /v1 is relayed. */
	struct policy *relay_policy;
	/* Without one there are these. */
	struct engine *engine;
	struct tenants *tenants;
	struct access *access; /* if hosted */
	struct clerk *reader;  /* for audit queries; not if local */
	size_t queries;        /* under way there */

	struct rates rates;
	struct metrics metrics;
	bool draining;
};

/* Lives until its exchange is over. */
struct call {
	struct service *service;
	struct exchange *exchange;
	const struct route *route;
	const void *detail; /* the route's own */
	char *name;         /* what stood for the route's {placeholder}, decoded; or NULL */
	json_t *query;      /* an object of strings */
	json_t *kept;       /* for the handler to set, to keep a document alive */
	struct token caller;
	struct access_request check;
	/* Filled in for the caller, but for done; the call holds a reference to its charter. */
	struct engine_request request;
};
