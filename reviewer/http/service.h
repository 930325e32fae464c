/* The server's parts, which every route's handler works with. Loop thread only. */
#pragma once

#include "reviewer/engine/engine.h"
#include "reviewer/http/http_retry.h"
#include "reviewer/http/listener.h"
#include "reviewer/http/metrics.h"
#include "reviewer/http/rate_limit.h"
#include "reviewer/http/tenants.h"
#include "reviewer/http/token_auth.h"

enum service_kind {
	SERVICE_HOSTED,  /* over TCP, for the holders of the store's tokens */
	SERVICE_LOCAL,   /* over a Unix socket, for its owner */
	SERVICE_CONSOLE, /* over loopback, for the owner, who is known by a one-off token */
};

/* Each has its own connection, so that a query delays no review, and an audit no approver. */
enum query_pool_name { POOL_AUDIT, POOL_INBOX, POOL_COUNT };

struct query_pool {
	struct store_thread *reader;
	size_t under_way;
};

struct service {
	enum service_kind kind;
	struct loop *loop;
	const struct config *config; /* as it was at the start */
	struct token owner;
	const char *console_token;
	struct listener *listener;
	struct http_retry *retry;

	/* With an endpoint there is a policy that can tighten, and /v1 is forwarded. */
	struct policy *local_policy;
	/* Without one there are these. */
	struct engine *engine;
	struct store *held_store; /* this and the next two are for SQLite; see self_confine() */
	char *store_path;
	ino_t store_inode;
	struct tenants *tenants;
	struct retention *retention;
	struct token_auth *auth;             /* if hosted */
	struct query_pool pools[POOL_COUNT]; /* not if local */

	struct rate_limit rates;
	struct metrics metrics;
	bool draining;
};

/*
 * The caller sets kind, loop, config, console_token and listener; this makes the rest. source is
 * borrowed; for agent see tenant_policy_new(). Release it after a failure too.
 */
MUST_CHECK int service_start(struct service *service, const struct config_source *source,
			     const char *agent, struct error *err);
/* Only when none of the three below holds. Leaves the loop. */
void service_release(struct service *service);
bool service_awaits_model(const struct service *service);
bool service_has_callers(const struct service *service);
bool service_uses_store(const struct service *service);
/* NULL, or the name of a loss that a confined process cannot make good, so that it must end. */
const char *service_fatal_loss(const struct service *service);
