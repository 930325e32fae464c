/*
 * The API: the table of who may do what, one call on its way, and the handlers, each of which
 * replies now or later. openapi.json describes the same routes, and a test compares them.
 */
#pragma once

#include "policy/journal_protocol.h"
#include "reviewer/http/server.h"

/* How a 404 for an unknown path begins, in every release. */
#define ROUTES_NO_SUCH_ROUTE "there is no such route"

/* Sets of roles. An admin has them all. */
enum {
	FOR_ANYONE = 0,
	FOR_AGENT = 1 << ROLE_AGENT,
	FOR_APPROVER = 1 << ROLE_APPROVER,
	FOR_AUDITOR = 1 << ROLE_AUDITOR,
	FOR_ADMIN = 1 << ROLE_ADMIN,
};

/* Lives until its exchange is over. */
struct api_call {
	struct server *server;
	struct http_exchange *exchange;
	const struct route *route;
	char *name;    /* what stood for the route's {placeholder}, decoded; or NULL */
	json_t *query; /* an object of strings */
	json_t *kept;  /* for the handler to set, to keep a document alive */
	struct token caller;
	struct token_auth_request check;
	struct engine_request request; /* holds a reference to its policy */
	/* For the handler to set: replies once the engine has succeeded. */
	void (*reply)(struct api_call *call, const struct verdict *verdict);

	/* For a question to the store. */
	struct audit_query audit;
	char via[sizeof("token ") + TOKEN_ID_SIZE];
	struct audit_answer answer;
	struct store_job job;

	struct api_call *next_waiting; /* for a question about runs */

	/* For a call that goes on to the endpoint. */
	struct transfer *forwarded;
	struct verdict
		local_verdict; /* a review's id, and the local policy's denial if there is one */
};

struct route {
	const char *method;
	const char *pattern; /* one segment may be a {placeholder} */
	unsigned roles;
	void (*handle)(struct api_call *call);
	bool token_in_url; /* ?access_token= is accepted; a URL ends up in logs */
	bool approves;     /* for review_routes_answer() */

	audit_operation *query; /* for query_routes_run() */
	enum query_pool_name pool;
	bool writes; /* it counts in its pool, but runs on the engine's store thread */

	enum journal_request journal_request; /* for run_routes_get() */

	const char *content_type, *content; /* of an embedded file */
};

/* Ends with a zeroed row. */
extern const struct route routes[];

/* The listener's three callbacks; arg is the struct server. */
void dispatch_admit(void *arg, struct http_exchange *exchange);
void dispatch_handle(void *arg, struct http_exchange *exchange);
void dispatch_finish(void *arg, struct http_exchange *exchange);

void review_routes_submit(struct api_call *call);
void review_routes_get(struct api_call *call);
void review_routes_answer(struct api_call *call);
void review_routes_add_entries(struct api_call *call);
void question_route_get(struct api_call *call);
void rules_route_get(struct api_call *call);
void query_routes_run(struct api_call *call);
void run_routes_offer(struct api_call *call);
void run_routes_get(struct api_call *call);
void metrics_serve(struct api_call *call);
void nono_review(struct api_call *call);
/* Adds what the local policy holds against the record, and lets no reply loosen that. */
void endpoint_forward_review(struct api_call *call);
/*
 * Checks that the rules load, and adds "programs", as tenant_rules_list_programs() has them, so
 * that a supervisor need parse none. For an endpoint without the route it gives {"no_route": true}.
 */
void endpoint_forward_rules(struct api_call *call);
/* Sends the request on as it is, but for masking a thread's entries. */
void endpoint_forward_call(struct api_call *call);

/* For handlers. Each of these two replies with the refusal when it fails. */
MUST_CHECK int review_routes_read_record(struct api_call *call, struct record *record);
MUST_CHECK int review_routes_read_wait(struct api_call *call, int64_t *wait_ms);
/* The done() of a call's request: refuses, or calls its reply(). */
void review_routes_done(void *call, enum engine_result result, const struct verdict *verdict,
			const char *detail);
/* Takes the record, and gives it to the engine if the caller's rate allows. */
void review_routes_start(struct api_call *call, struct record *record, bool async);

/*
 * {"waiting": [row...], "denied": [row...]}, newest first, for the query's tenant. With "id", which
 * may be a unique prefix, it is {"review": row} instead. Otherwise as in store/audit.h.
 */
MUST_CHECK int inbox_list(struct store *store, const struct audit_query *query,
			  struct audit_answer *answer, struct error *err);
