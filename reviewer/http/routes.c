#include "reviewer/http/routes.h"

#include "embedded/reviewer.h"
#include "reviewer/engine/story_prompt.h"
#include "reviewer/http/inbox.h"
#include "reviewer/http/nono.h"
#include "reviewer/http/query_routes.h"
#include "reviewer/http/review_routes.h"
#include "reviewer/http/status.h"
#include "reviewer/web/assets.h"

/* clang-format off */
#define READS(function)   query_routes_run, &(const struct query_kind){ function, POOL_AUDIT, false }
#define WRITES(function)  query_routes_run, &(const struct query_kind){ function, POOL_AUDIT, true }
#define INBOX             query_routes_run, &(const struct query_kind){ inbox_list, POOL_INBOX, false }
#define ASSET(type, text) status_asset, &(const struct asset){ type, text }
#define FOR_ANY_ROLE      (FOR_AGENT | FOR_APPROVER | FOR_AUDITOR)

const struct route routes[] = {
	{ "POST", "/v1/reviews",                  FOR_AGENT,    review_routes_submit, NULL },
	{ "GET",  "/v1/reviews/{id}",             FOR_ANY_ROLE, review_routes_get, NULL },
	{ "POST", "/v1/threads/{thread}/entries", FOR_AGENT,    review_routes_add_entries, NULL },
	{ "POST", "/v1/nono",                     FOR_AGENT,    nono_review, NULL },
	{ "GET",  "/v1/inbox",                    FOR_APPROVER, INBOX },
	{ "POST", "/v1/reviews/{id}/approve",     FOR_APPROVER, review_routes_approve, NULL },
	{ "POST", "/v1/reviews/{id}/deny",        FOR_APPROVER, review_routes_deny, NULL },
	{ "GET",  "/v1/audit",                    FOR_AUDITOR,  READS(audit_list) },
	{ "GET",  "/v1/audit/stats",              FOR_AUDITOR,  READS(audit_stats) },
	{ "GET",  "/v1/audit/export",             FOR_AUDITOR,  READS(audit_export) },
	{ "GET",  "/v1/audit/verify",             FOR_AUDITOR,  READS(audit_verify) },
	{ "GET",  "/v1/audit/story",              FOR_AUDITOR,  READS(story_prompt_query) },
	{ "POST", "/v1/audit/prune",              FOR_ADMIN,    WRITES(audit_prune) },
	{ "GET",  "/healthz",                     FOR_ANYONE,   status_live, NULL },
	{ "GET",  "/readyz",                      FOR_ANYONE,   status_ready, NULL },
	{ "GET",  "/metrics",                     FOR_ANYONE,   status_metrics, NULL },
	{ "GET",  "/openapi.json",                FOR_ANYONE,
	  ASSET("application/json", embedded_reviewer_http_openapi_json) },
	WEB_ROUTES,
	{ 0 },
};
/* clang-format on */

bool route_matches(const struct route *route, const char *path, const char **name, size_t *len)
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
