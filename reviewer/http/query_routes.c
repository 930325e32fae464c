#include "reviewer/http/query_routes.h"

#include "policy/base/mem.h"
#include "reviewer/http/log.h"

struct fallback_query {
	struct api_call *call;
	struct query_pool *pool;
	struct audit_query query;
	char via[sizeof("token ") + TOKEN_ID_SIZE];
	struct audit_answer answer;
	struct store_job job;
};

static void fallback_query_free(struct fallback_query *query)
{
	audit_query_release(&query->query);
	buf_release(&query->answer.body);
	free(query);
}

static int ask(void *arg, struct store *store, struct error *err)
{
	struct fallback_query *query = arg;
	const struct query_kind *kind = query->call->detail;

	return kind->ask(store, &query->query, &query->answer, err);
}

static void on_answer(void *arg, const struct error *failure)
{
	struct fallback_query *query = arg;
	struct http_exchange *exchange = query->call->exchange;
	const struct audit_answer *answer = &query->answer;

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
	query->pool->under_way--;
	fallback_query_free(query);
}

static int read_query(struct fallback_query *query, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (query->call->query, name, value)
		if (audit_query_set(&query->query, name, json_string_value(value), err) < 0)
			return -1;
	return 0;
}

void query_routes_run(struct api_call *call)
{
	const struct query_kind *kind = call->detail;
	struct service *service = call->service;
	struct query_pool *pool = &service->pools[kind->pool];
	struct fallback_query *query = mem_alloc(sizeof(*query));
	struct error err;

	*query = (struct fallback_query){
		.call = call,
		.pool = pool,
		.query = { call->caller.tenant, call->caller.subject, .via = query->via },
		.job = { .run = ask, .done = on_answer, .arg = query },
	};
	snprintf(query->via, sizeof(query->via), "token %s", call->caller.id);
	if (!pool->reader) {
		http_exchange_refuse(call->exchange, 404, "the local reviewer answers no queries");
	} else if (read_query(query, &err) < 0) {
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
	} else if (pool->under_way >= QUERIES_MAX_UNDER_WAY) {
		http_exchange_retry_later(call->exchange, 429, 1, "too many queries are under way");
	} else {
		bool writes = kind->writes && !query->query.numbers[AUDIT_DRY_RUN];

		pool->under_way++;
		store_thread_submit(writes ? engine_writer(service->engine) : pool->reader,
				    &query->job);
		return;
	}
	fallback_query_free(query);
}
