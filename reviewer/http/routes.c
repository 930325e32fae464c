#include "reviewer/http/routes.h"

#include "embedded/reviewer.h"
#include "reviewer/engine/prompt.h"

static void serve_live(struct api_call *call)
{
	http_exchange_reply_json(call->exchange, 200,
				 json_pack("{ss ss}", "status", "ok", "version", APPROVD_VERSION));
}

static void serve_ready(struct api_call *call)
{
	const struct server *server = call->server;

	if (server->draining)
		http_exchange_retry_later(call->exchange, 503, 1, "the server is shutting down");
	else if (server->engine.writer && !server->engine.store_ok)
		http_exchange_retry_later(call->exchange, 503, 1, "the store takes no writes");
	else
		serve_live(call);
}

/* With a content security policy that lets a page load and call this server alone. */
static void serve_file(struct api_call *call)
{
	const struct route *route = call->route;

	http_exchange_reply(call->exchange, 200, route->content_type, route->content,
			    strlen(route->content));
	http_exchange_add_header(
		call->exchange, "Content-Security-Policy",
		"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
		"connect-src 'self'; base-uri 'none'; form-action 'none'; "
		"frame-ancestors 'none'");
	http_exchange_add_header(call->exchange, "Referrer-Policy", "no-referrer");
}

/* clang-format off */
#define FOR_ANY_ROLE (FOR_AGENT | FOR_APPROVER | FOR_AUDITOR)
#define QUERY(function) .handle = query_routes_run, .query = (function)
#define PAGE_ROUTE(path, ...) { "GET", path, __VA_ARGS__ }
#define RUNS(request) .handle = run_routes_get, .journal_request = JOURNAL_REQUEST_##request
#define EMBEDDED(path, type, name) \
	{ "GET", path, FOR_ANYONE, serve_file, .content_type = (type), .content = embedded_reviewer_##name }
#define SCRIPT(name) EMBEDDED("/web/" #name ".js", "text/javascript; charset=utf-8", web_##name##_js)

const struct route routes[] = {
	{ "POST", "/v1/reviews",                  FOR_AGENT,    .handle = review_routes_submit },
	{ "GET",  "/v1/reviews/{id}",             FOR_ANY_ROLE, .handle = review_routes_get },
	{ "POST", "/v1/threads/{thread}/entries", FOR_AGENT,    .handle = review_routes_add_entries },
	{ "GET",  "/v1/rules",                    FOR_AGENT,    .handle = rules_route_get },
	/* nono can set no header. */
	{ "POST", "/v1/nono",                     FOR_AGENT,    .handle = nono_review, .token_in_url = true },
	{ "GET",  "/v1/inbox",                    FOR_APPROVER, QUERY(inbox_list), .pool = POOL_INBOX },
	{ "POST", "/v1/reviews/{id}/approve",     FOR_APPROVER, .handle = review_routes_answer, .approves = true },
	{ "POST", "/v1/reviews/{id}/deny",        FOR_APPROVER, .handle = review_routes_answer },
	{ "GET",  "/v1/reviews/{id}/question",    FOR_ADMIN,    .handle = question_route_get },
	{ "GET",  "/v1/audit",                    FOR_AUDITOR,  QUERY(audit_list) },
	{ "GET",  "/v1/audit/stats",              FOR_AUDITOR,  QUERY(audit_stats) },
	{ "GET",  "/v1/audit/export",             FOR_AUDITOR,  QUERY(audit_export) },
	{ "GET",  "/v1/audit/verify",             FOR_AUDITOR,  QUERY(audit_verify) },
	{ "GET",  "/v1/audit/story",              FOR_AUDITOR,  QUERY(prompt_story_query) },
	{ "POST", "/v1/audit/prune",              FOR_ADMIN,    QUERY(audit_prune), .writes = true },
	{ "GET",  "/healthz",                     FOR_ANYONE,   .handle = serve_live },
	{ "GET",  "/readyz",                      FOR_ANYONE,   .handle = serve_ready },
	{ "GET",  "/metrics",                     FOR_ANYONE,   .handle = metrics_serve },
	{ "GET",  "/openapi.json",                FOR_ANYONE,   .handle = serve_file,
	  .content_type = "application/json", .content = embedded_reviewer_http_openapi_json },
	/* The page's own, and no part of the API. Only `audit web` has runs to give. */
	PAGE_ROUTE("/web/local/offer",          FOR_ANY_ROLE, .handle = run_routes_offer),
	PAGE_ROUTE("/web/local/runs",           FOR_ADMIN,    RUNS(LIST)),
	PAGE_ROUTE("/web/local/runs/{id}",      FOR_ADMIN,    RUNS(REPORT)),
	PAGE_ROUTE("/web/local/runs/{id}/diff", FOR_ADMIN,    RUNS(DIFF)),
	EMBEDDED("/",              "text/html; charset=utf-8",     web_index_html),
	EMBEDDED("/web/style.css", "text/css; charset=utf-8",      web_style_css),
	EMBEDDED("/web/icon.svg",  "image/svg+xml; charset=utf-8", web_icon_svg),
	SCRIPT(api), SCRIPT(chart), SCRIPT(main), SCRIPT(overview), SCRIPT(runs), SCRIPT(story), SCRIPT(view), SCRIPT(waiting),
	{ 0 },
};
/* clang-format on */
