/* The routes that put a question to the store, always within the caller's tenant. */
#include "reviewer/http/routes.h"
#include "reviewer/http/server.h"

enum { QUERIES_MAX_UNDER_WAY = 64 }; /* in each pool */

struct query_job {
	struct api_call *call;
	struct query_pool *pool;
	struct audit_query query;
	char via[sizeof("token ") + TOKEN_ID_SIZE];
	struct audit_answer answer;
	struct store_job job;
};

static void query_job_free(struct query_job *job)
{
	audit_query_release(&job->query);
	buf_release(&job->answer.body);
	free(job);
}

static int ask(void *arg, struct store *store, struct error *err)
{
	struct query_job *job = arg;

	return job->call->route->query(store, &job->query, &job->answer, err);
}

static void on_answer(void *arg, const struct error *failure)
{
	struct query_job *job = arg;
	struct http_exchange *exchange = job->call->exchange;
	const struct audit_answer *answer = &job->answer;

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
	job->pool->under_way--;
	query_job_free(job);
}

static int read_query(struct query_job *job, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (job->call->query, name, value)
		if (audit_query_set(&job->query, name, json_string_value(value), err) < 0)
			return -1;
	return 0;
}

void query_routes_run(struct api_call *call)
{
	struct server *server = call->server;
	struct query_pool *pool = &server->pools[call->route->pool];
	struct query_job *job = mem_alloc(sizeof(*job));
	struct error err;

	*job = (struct query_job){
		.call = call,
		.pool = pool,
		.query = { call->caller.tenant, call->caller.subject, .via = job->via },
		.job = { .run = ask, .done = on_answer, .arg = job },
	};
	snprintf(job->via, sizeof(job->via), "token %s", call->caller.id);
	if (!pool->reader) {
		http_exchange_refuse(call->exchange, 404, "the local reviewer answers no queries");
	} else if (read_query(job, &err) < 0) {
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
	} else if (pool->under_way >= QUERIES_MAX_UNDER_WAY) {
		http_exchange_retry_later(call->exchange, 429, 1, "too many queries are under way");
	} else {
		bool writes = call->route->writes && !job->query.numbers[AUDIT_DRY_RUN];

		pool->under_way++;
		store_thread_submit(writes ? server->engine.writer : pool->reader, &job->job);
		return;
	}
	query_job_free(job);
}
