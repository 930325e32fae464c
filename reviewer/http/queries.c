#include "reviewer/http/queries.h"

#include "policy/base/mem.h"
#include "reviewer/http/log.h"

struct inquiry {
	struct api_call *call;
	struct desk *desk;
	struct audit_query query;
	char via[sizeof("token ") + TOKEN_ID_SIZE];
	struct audit_answer answer;
	struct clerk_job job;
};

static void inquiry_free(struct inquiry *inquiry)
{
	audit_query_release(&inquiry->query);
	buf_release(&inquiry->answer.body);
	free(inquiry);
}

static int ask(void *arg, struct store *store, struct error *err)
{
	struct inquiry *inquiry = arg;
	const struct query_kind *kind = inquiry->call->detail;

	return kind->ask(store, &inquiry->query, &inquiry->answer, err);
}

static void on_answer(void *arg, const struct error *failure)
{
	struct inquiry *inquiry = arg;
	struct exchange *exchange = inquiry->call->exchange;
	const struct audit_answer *answer = &inquiry->answer;

	if (failure) {
		log_event("error", "query_failed", "error", failure->text, NULL);
		exchange_defer(exchange, 503, 1, "the store cannot be used");
	} else if (answer->result != AUDIT_OK) {
		exchange_refuse(exchange, answer->result == AUDIT_NOT_FOUND ? 404 : 400, "%s",
				buf_text(&answer->body));
	} else {
		exchange_reply(exchange, 200, answer->content_type, buf_text(&answer->body),
			       answer->body.len);
		if (answer->next[0])
			exchange_add_header(exchange, "Approvd-Next", answer->next);
	}
	inquiry->desk->under_way--;
	inquiry_free(inquiry);
}

static int read_query(struct inquiry *inquiry, struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (inquiry->call->query, name, value)
		if (audit_query_set(&inquiry->query, name, json_string_value(value), err) < 0)
			return -1;
	return 0;
}

void queries_run(struct api_call *call)
{
	const struct query_kind *kind = call->detail;
	struct service *service = call->service;
	struct desk *desk = &service->desks[kind->desk];
	struct inquiry *inquiry = mem_alloc(sizeof(*inquiry));
	struct error err;

	*inquiry = (struct inquiry){
		.call = call,
		.desk = desk,
		.query = { call->caller.tenant, call->caller.subject, .via = inquiry->via },
		.job = { .run = ask, .done = on_answer, .arg = inquiry },
	};
	snprintf(inquiry->via, sizeof(inquiry->via), "token %s", call->caller.id);
	if (!desk->reader) {
		exchange_refuse(call->exchange, 404, "the local reviewer answers no queries");
	} else if (read_query(inquiry, &err) < 0) {
		exchange_refuse(call->exchange, 400, "%s", err.text);
	} else if (desk->under_way >= QUERIES_MAX_UNDER_WAY) {
		exchange_defer(call->exchange, 429, 1, "too many queries are under way");
	} else {
		bool writes = kind->writes && !inquiry->query.numbers[AUDIT_DRY_RUN];

		desk->under_way++;
		clerk_submit(writes ? engine_clerk(service->engine) : desk->reader, &inquiry->job);
		return;
	}
	inquiry_free(inquiry);
}
