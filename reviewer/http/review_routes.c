/* The routes that lead to the engine. */
#include "policy/base/url.h"
#include "policy/entry.h"
#include "reviewer/http/routes.h"

enum { WAIT_MAX_SECONDS = 300, MINUTE_US = 60000000 };

void review_routes_done(void *arg, enum engine_result result, const struct verdict *verdict,
			const char *detail)
{
	static const unsigned statuses[] = {
		[ENGINE_FORBIDDEN] = 403, [ENGINE_NOT_FOUND] = 404,   [ENGINE_CONFLICT] = 409,
		[ENGINE_BUSY] = 429,      [ENGINE_UNAVAILABLE] = 503,
	};
	struct api_call *call = arg;

	if (result == ENGINE_OK)
		call->reply(call, verdict);
	else if (result == ENGINE_BUSY || result == ENGINE_UNAVAILABLE)
		http_exchange_retry_later(call->exchange, statuses[result], 1, detail);
	else
		http_exchange_refuse(call->exchange, statuses[result], "%s", detail);
}

static void reply_verdict(struct api_call *call, const struct verdict *verdict)
{
	http_exchange_reply_json(call->exchange, 200, verdict_to_json(verdict));
}

static void reply_submitted(struct api_call *call, const struct verdict *verdict)
{
	struct buf location = BUF_INIT;

	if (verdict->status != STATUS_PENDING) {
		reply_verdict(call, verdict);
		return;
	}
	http_exchange_reply_json(call->exchange, 202, verdict_to_json(verdict));
	buf_add_text(&location, "/v1/reviews/");
	url_encode(&location, verdict->id);
	http_exchange_add_header(call->exchange, "Location", location.data);
	buf_release(&location);
}

static void on_hang_up(void *call)
{
	engine_abandon(&((struct api_call *)call)->request);
}

int review_routes_read_record(struct api_call *call, struct record *record)
{
	struct buf *body = &call->exchange->body;
	struct error err;
	int rc = record_parse(record, buf_text(body), body->len, &err);

	buf_release(body);
	if (rc < 0)
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
	return rc;
}

/* Each subject's reviews per minute, in one process. A minute's worth may come at once. */
int64_t rate_limit_take(struct map *rates, const char *tenant, const char *subject,
			int64_t per_minute, int64_t now_us)
{
	char *key = mem_printf("%s\n%s", tenant, subject);
	/* A leaky bucket, kept as the time at which it will be empty. */
	int64_t *empty_at = map_get_or_add(rates, key, sizeof(*empty_at));

	free(key);
	int64_t later = (*empty_at > now_us ? *empty_at : now_us) + MINUTE_US / per_minute;
	if (later - now_us > MINUTE_US)
		return (later - now_us - MINUTE_US) / 1000 + 1;
	*empty_at = later;
	return 0;
}

void review_routes_start(struct api_call *call, struct record *record, bool async)
{
	int64_t per_minute = call->request.policy->config->server.reviews_per_minute, wait_ms = 0;

	if (per_minute > 0)
		wait_ms = rate_limit_take(&call->server->rates, call->caller.tenant,
					  call->caller.subject, per_minute, clock_steady_us());
	if (wait_ms > 0) {
		http_exchange_retry_later(call->exchange, 429, (wait_ms + 999) / 1000,
					  "this subject is over its limit of reviews per minute");
		record_release(record);
		return;
	}
	/* An admin who sends a record acts as an agent, and sees only their own ids. */
	call->request.sees_tenant = false;
	call->exchange->hung_up = on_hang_up;
	engine_review(&call->server->engine, &call->request, record, async);
}

void review_routes_submit(struct api_call *call)
{
	const char *prefer = http_exchange_header(call->exchange, "Prefer");
	struct record record;

	call->reply = reply_submitted;
	if (review_routes_read_record(call, &record) == 0)
		review_routes_start(call, &record, prefer && strcasestr(prefer, "respond-async"));
}

int review_routes_read_wait(struct api_call *call, int64_t *wait_ms)
{
	const char *text = jsonx_get_text(call->query, "wait");
	int64_t seconds = 0;
	struct error err;

	if (text && text_to_int(text, 0, WAIT_MAX_SECONDS, &seconds, &err) < 0) {
		http_exchange_refuse(call->exchange, 400, "wait: %s", err.text);
		return -1;
	}
	*wait_ms = seconds * 1000;
	return 0;
}

void review_routes_get(struct api_call *call)
{
	int64_t wait_ms;

	if (review_routes_read_wait(call, &wait_ms) < 0)
		return;
	call->reply = reply_verdict;
	call->exchange->hung_up = on_hang_up;
	engine_get_verdict(&call->server->engine, &call->request, call->name, wait_ms);
}

static int read_body(struct api_call *call, const struct field *fields, struct error *err)
{
	call->kept = jsonx_parse(buf_text(&call->exchange->body), call->exchange->body.len, err);
	if (json_is_array(call->kept))
		return error_set(err, "the body must be a JSON object");
	return call->kept ? field_check_all(call->kept, "", fields, err) : -1;
}

void review_routes_answer(struct api_call *call)
{
	static const struct field fields[] = { { "expect", FIELD_TEXT, false }, { 0 } };
	struct error err;
	int expected = -1;

	if (!call->exchange->body.len || read_body(call, fields, &err) == 0)
		expected =
			field_choose(call->kept, "", "expect", person_answer_expect_names,
				     COUNT_OF(person_answer_expect_names), EXPECT_UNSTATED, &err);
	if (expected < 0) {
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
		return;
	}
	call->reply = reply_verdict;
	engine_answer(
		&call->server->engine, &call->request,
		&(struct person_answer){
			&call->request, call->name, call->route->approves,
			(enum expectation)expected,
			.retry_ttl_ms = call->request.policy->config->review.override_ttl_ms });
}

static void reply_added(struct api_call *call, const struct verdict *verdict)
{
	size_t count = json_array_size(json_object_get(call->kept, "entries"));

	(void)verdict;
	http_exchange_reply_json(call->exchange, 200,
				 json_pack("{sI}", "accepted", (json_int_t)count));
}

void review_routes_add_entries(struct api_call *call)
{
	static const struct field fields[] = { { "entries", FIELD_ARRAY, true }, { 0 } };
	struct error err;

	if (read_body(call, fields, &err) < 0 ||
	    entry_check_all(json_object_get(call->kept, "entries"), "entries", &err) < 0) {
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
		return;
	}
	call->reply = reply_added;
	engine_add_entries(&call->server->engine, &call->request, call->name,
			   json_object_get(call->kept, "entries"));
}
