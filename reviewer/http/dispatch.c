/*
 * From a request to its handler: the route, then the caller, then the role, only then the body, and
 * the caller again.
 */
#include "policy/base/url.h"
#include "reviewer/http/routes.h"

#include <nettle/memops.h>

/* For the routes that take no record or entries. */
enum { SMALL_BODY_MAX_BYTES = 1024 };

/* *name and *len give the placeholder's segment, if there is one. */
static bool route_matches(const struct route *route, const char *path, const char **name,
			  size_t *len)
{
	const char *brace = strchr(route->pattern, '{');
	size_t before = brace ? (size_t)(brace - route->pattern) : 0;

	*name = NULL;
	if (!brace)
		return strcmp(path, route->pattern) == 0;
	if (strncmp(path, route->pattern, before) != 0)
		return false;
	*name = path + before;
	*len = strcspn(*name, "/");
	return *len > 0 && strcmp(*name + *len, strchr(brace, '}') + 1) == 0;
}

static int find_route(struct api_call *call, const char **name, size_t *len)
{
	struct http_exchange *exchange = call->exchange;
	const char *method = text_is(exchange->method, "HEAD") ? "GET" : exchange->method;
	const struct route *other = NULL;

	for (const struct route *route = routes; route->method; route++) {
		if (!route_matches(route, exchange->path, name, len))
			continue;
		if (text_is(method, route->method)) {
			call->route = route;
			return 0;
		}
		other = route;
	}
	if (other) {
		http_exchange_refuse(exchange, 405, "this route takes %s", other->method);
		http_exchange_add_header(exchange, "Allow", other->method);
	} else {
		http_exchange_refuse(exchange, 404, ROUTES_NO_SUCH_ROUTE "; see /openapi.json");
	}
	return -1;
}

static int read_target(struct api_call *call, const char *name, size_t len, struct error *err)
{
	call->query = http_exchange_query(call->exchange, err);
	if (!call->query)
		return -1;
	if (!name)
		return 0;
	call->name = url_decode(name, len);
	if (!call->name || strlen(call->name) > FIELD_NAME_MAX_BYTES)
		return error_set(err, "a name in the path must be at most %d bytes of UTF-8",
				 FIELD_NAME_MAX_BYTES);
	return 0;
}

static void refuse_access(struct api_call *call, unsigned status, const char *detail)
{
	char peer[HTTP_PEER_SIZE];

	log_event("warning", "access_refused", "route", call->route->pattern, "error", detail,
		  "peer", http_exchange_peer(call->exchange, peer), "token_id",
		  call->caller.id[0] ? call->caller.id : NULL, NULL);
	http_exchange_refuse(call->exchange, status, "%s", detail);
	if (status == 401)
		http_exchange_add_header(call->exchange, "WWW-Authenticate", "Bearer");
}

/* The store is down, so the token cannot be checked. A record still gets a denial to act on. */
static void reply_unchecked(struct api_call *call, const struct error *failure)
{
	struct verdict verdict = { 0 };

	log_event("error", "access_unchecked", "error", failure->text, NULL);
	if (call->route->handle != review_routes_submit) {
		http_exchange_retry_later(call->exchange, 503, 1, "the store cannot be used");
		return;
	}
	verdict_fail(&verdict, "the endpoint cannot use its store");
	metrics_count_verdict(&call->server->metrics, &verdict, 0);
	http_exchange_reply_json(call->exchange, 200, verdict_to_json(&verdict));
}

static void handle_for_tenant(struct api_call *call)
{
	struct tenant_policy *policy = tenants_find(&call->server->tenants, call->caller.tenant);
	bool hosted = call->server->kind == SERVER_HOSTED;

	if (!policy) {
		refuse_access(call, 403, "this server has no policy for the token's tenant");
		return;
	}
	call->request = (struct engine_request){
		.policy = tenant_policy_ref(policy),
		.tenant = call->caller.tenant,
		.subject = call->caller.subject,
		.token = call->caller.id,
		.sees_tenant = call->caller.role != ROLE_AGENT,
		.may_self_approve = !hosted || policy->config->server.allow_self_approval,
		.done = review_routes_done,
		.arg = call,
	};
	call->route->handle(call);
}

static void handle(struct api_call *call)
{
	if (call->server->draining)
		http_exchange_retry_later(call->exchange, 503, 0, "the server is shutting down");
	else if (!call->server->local_policy)
		handle_for_tenant(call);
	else if (call->route->handle == review_routes_submit)
		endpoint_forward_review(call);
	else if (call->route->handle == rules_route_get)
		endpoint_forward_rules(call);
	else
		endpoint_forward_call(call);
}

static void admit(struct api_call *call)
{
	if (call->route->roles != FOR_AGENT || !text_is(call->route->method, "POST"))
		http_exchange_admit(call->exchange, SMALL_BODY_MAX_BYTES, NULL);
	else
		http_exchange_admit(call->exchange, RECORD_MAX_BYTES,
				    call->server->kind == SERVER_HOSTED ? call->caller.id : NULL);
}

static void on_caller(void *arg, const struct token *token, const struct error *failure)
{
	struct api_call *call = arg;

	if (token)
		call->caller = *token;
	if (failure)
		reply_unchecked(call, failure);
	else if (!token)
		refuse_access(call, 401, "the token is unknown, expired or revoked");
	else if (token->role != ROLE_ADMIN && !(call->route->roles & (1U << token->role)))
		refuse_access(call, 403, "the token's role may not use this route");
	else if (!call->exchange->admitted)
		admit(call);
	else
		handle(call);
}

static const char *bearer(const struct api_call *call)
{
	const char *header = http_exchange_header(call->exchange, "Authorization");
	size_t len = strlen("Bearer ");

	if (header && strncasecmp(header, "Bearer ", len) == 0)
		return header + len + strspn(header + len, " ");
	return call->route->token_in_url ? jsonx_get_text(call->query, "access_token") : NULL;
}

static bool is_secret(const char *text, const char *secret)
{
	return strlen(text) == strlen(secret) && memeql_sec(text, secret, strlen(secret));
}

static void identify(struct api_call *call)
{
	struct server *server = call->server;
	const char *text = bearer(call);

	call->check = (struct token_auth_request){ .done = on_caller, .arg = call };
	if (server->kind == SERVER_LOCAL)
		on_caller(call, &server->owner, NULL);
	else if (!text)
		refuse_access(call, 401, "send a token as Authorization: Bearer");
	else if (server->kind == SERVER_CONSOLE)
		on_caller(call, is_secret(text, server->console_token) ? &server->owner : NULL,
			  NULL);
	else
		token_auth_check(&server->auth, text, &call->check);
}

void dispatch_admit(void *arg, struct http_exchange *exchange)
{
	struct api_call *call = mem_alloc(sizeof(*call));
	struct error err;
	const char *name;
	size_t len = 0;

	call->server = arg;
	call->exchange = exchange;
	exchange->context = call;
	if (find_route(call, &name, &len) < 0)
		return;
	if (read_target(call, name, len, &err) < 0)
		http_exchange_refuse(exchange, 400, "%s", err.text);
	else if (call->route->roles == FOR_ANYONE)
		admit(call);
	else
		identify(call);
}

/* A body can take minutes to come, and the token may have been revoked meanwhile. */
void dispatch_handle(void *arg, struct http_exchange *exchange)
{
	struct api_call *call = exchange->context;

	(void)arg;
	if (call->route->roles == FOR_ANYONE)
		call->route->handle(call);
	else
		identify(call);
}

void dispatch_finish(void *arg, struct http_exchange *exchange)
{
	struct server *server = arg;
	struct api_call *call = exchange->context;

	server->worked_ms = clock_steady_ms();
	if (exchange->status > 0 && exchange->status < METRICS_STATUS_LIMIT)
		server->metrics.responses[exchange->status]++;
	if (!call)
		return;
	tenant_policy_free(call->request.policy);
	json_decref(call->query);
	json_decref(call->kept);
	audit_query_release(&call->audit);
	free(call->name);
	free(call);
}
