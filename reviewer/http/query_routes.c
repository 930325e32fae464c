/* The routes that put a question to the store, always within the caller's tenant. */
#include "reviewer/http/routes.h"

enum { QUERIES_MAX_UNDER_WAY = 64 }; /* in each pool */

static int ask(void *arg, struct store *store, struct error *err)
{
	struct api_call *call = arg;

	return call->route->query(store, &call->audit, &call->answer, err);
}

static void on_answer(void *arg, const struct error *failure)
{
	struct api_call *call = arg;
	struct http_exchange *exchange = call->exchange;
	const struct audit_answer *answer = &call->answer;

	if (failure) {
		log_event("error", "query_failed", "error", failure->text, NULL);
		http_exchange_retry_later(exchange, 503, 1, "the store cannot be used");
	} else if (answer->result != AUDIT_OK) {
		http_exchange_refuse(exchange, answer->result == AUDIT_NOT_FOUND ? 404 : 400, "%s",
				     buf_text(&answer->body));
	} else {
		http_exchange_reply(exchange, 200, answer->content_type, buf_text(&answer->body),
				    answer->body.len);
		if (answer->next[0])
			http_exchange_add_header(exchange, "Approvd-Next", answer->next);
	}
	call->server->pools[call->route->pool].under_way--;
	buf_release(&call->answer.body);
}

void query_routes_run(struct api_call *call)
{
	struct query_pool *pool = &call->server->pools[call->route->pool];
	struct error err;
	const char *name;
	json_t *value;
	int rc = 0;

	snprintf(call->via, sizeof(call->via), "token %s", call->caller.id);
	call->audit =
		(struct audit_query){ call->caller.tenant, call->caller.subject, .via = call->via };
	call->job = (struct store_job){ .run = ask, .done = on_answer, .arg = call };
	json_object_foreach (call->query, name, value)
		if ((rc = audit_query_set(&call->audit, name, json_string_value(value), &err)) < 0)
			break;
	if (!pool->reader) {
		http_exchange_refuse(call->exchange, 404, "the local reviewer answers no queries");
	} else if (rc < 0) {
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
	} else if (pool->under_way >= QUERIES_MAX_UNDER_WAY) {
		http_exchange_retry_later(call->exchange, 429, 1, "too many queries are under way");
	} else {
		bool writes = call->route->writes && !call->audit.numbers[AUDIT_DRY_RUN];

		pool->under_way++;
		store_thread_submit(writes ? call->server->engine.writer : pool->reader,
				    &call->job);
	}
}
