/* Passes a local call on to the organisation's endpoint, and its reply back. */
#include "policy/mask.h"
#include "policy/rules/judge.h"
#include "policy/rules/tenant_rules.h"
#include "reviewer/http/endpoint_client.h"
#include "reviewer/http/routes.h"

static void on_hang_up(void *arg)
{
	struct api_call *call = arg;

	transport_cancel(call->forwarded);
	http_exchange_refuse(call->exchange, 408, "the caller left");
}

static void send_on(struct api_call *call, const struct endpoint_request *request,
		    transport_done *done)
{
	call->forwarded =
		endpoint_send(call->server->config, &call->server->outgoing, request, done, call);
	call->exchange->hung_up = on_hang_up;
}

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct api_call *call = arg;
	struct http_exchange *exchange = call->exchange;
	const char *next;
	struct error err;

	if (endpoint_check_reply(reply, &err) < 0) {
		mask_copy(err.text, sizeof(err.text), err.text);
		http_exchange_refuse(exchange,
				     reply->status / 100 == 4 ? (unsigned)reply->status : 502, "%s",
				     err.text);
	} else {
		http_exchange_reply(exchange, (unsigned)reply->status, "application/json",
				    buf_text(reply->body), reply->body->len);
		if ((next = transport_header(reply, "Approvd-Next")))
			http_exchange_add_header(exchange, "Approvd-Next", next);
	}
}

/* The endpoint's rules need a record as it is, but nothing there needs a thread's secrets. */
static void mask_entries(struct buf *body)
{
	json_t *json = jsonx_parse(buf_text(body), body->len, ERROR_IGNORED);
	json_t *masked = mask_json(json);

	if (masked != json) {
		buf_set_len(body, 0);
		jsonx_dump(body, masked);
	}
	json_decref(masked);
	json_decref(json);
}

void endpoint_forward_call(struct api_call *call)
{
	struct http_exchange *exchange = call->exchange;
	struct endpoint_request request = {
		.path = exchange->path,
		.query = call->query,
		.body = text_is(exchange->method, "POST") ? &exchange->body : NULL,
	};

	if (call->route->handle == review_routes_add_entries)
		mask_entries(&exchange->body);
	if (review_routes_read_wait(call, &request.wait_ms) == 0)
		send_on(call, &request, on_reply);
}

/* Only the rules that the caller already has may be left out. */
static int check_rules(json_t *json, const char *known, struct error *err)
{
	struct tenant_rules *rules;

	json_object_del(json, "no_route");
	json_object_del(json, "programs");
	if (known && *known && text_is(jsonx_get_text(json, "version"), known))
		return 0;
	if (tenant_rules_load(&rules, json, err) < 0)
		return -1;
	json_object_set_new(json, "programs", tenant_rules_list_programs(rules));
	tenant_rules_free(rules);
	if (json_object_size(json_object_get(json, "programs")) > TENANT_RULES_MAX_PROGRAMS)
		return error_set(err, "they name more than %d programs", TENANT_RULES_MAX_PROGRAMS);
	return 0;
}

/* A 404 from anything but approvd, such as a load balancer, is a fault like any other. */
static void on_rules(void *arg, const struct transport_reply *reply)
{
	struct api_call *call = arg;
	struct error err;
	json_t *json =
		reply->status ? jsonx_parse(buf_text(reply->body), reply->body->len, &err) : NULL;
	const char *detail = jsonx_get_text(json, "detail");

	if (reply->status == 404 && detail && text_starts(detail, ROUTES_NO_SUCH_ROUTE)) {
		http_exchange_reply_json(call->exchange, 200, json_pack("{sb}", "no_route", true));
	} else if (endpoint_check_reply(reply, &err) == 0 && json &&
		   check_rules(json, jsonx_get_text(call->query, "known"), &err) == 0) {
		http_exchange_reply_json(call->exchange, 200, json_incref(json));
	} else {
		mask_copy(err.text, sizeof(err.text), err.text);
		http_exchange_refuse(call->exchange, 502, "%s", err.text);
	}
	json_decref(json);
}

void endpoint_forward_rules(struct api_call *call)
{
	send_on(call, &(struct endpoint_request){ .path = "/v1/rules", .query = call->query },
		on_rules);
}

static int read_verdict(struct verdict *verdict, const char *id,
			const struct transport_reply *reply, struct error *err)
{
	if (endpoint_check_reply(reply, err) < 0)
		return -1;
	json_t *json = jsonx_parse(buf_text(reply->body), reply->body->len, err);
	int rc = json ? verdict_from_json(verdict, json, err) : -1;
	json_decref(json);
	/* An endpoint that cannot check the token has not read the record. */
	if (rc == 0 && !verdict->id[0] && verdict->status == STATUS_INCOMPLETE)
		text_copy(verdict->id, sizeof(verdict->id), id);
	if (rc == 0 && !text_is(verdict->id, id))
		rc = error_set(err, "it is for another review");
	return rc < 0 ? error_wrap(err, "the endpoint's reply") : 0;
}

static void on_verdict(void *arg, const struct transport_reply *reply)
{
	struct api_call *call = arg;
	struct verdict *own = &call->local_verdict, theirs;
	struct verdict *verdict = &theirs;
	struct error err;

	if (read_verdict(&theirs, own->id, reply, &err) < 0) {
		verdict_fail(own, "%s", err.text);
		verdict = own;
	} else if (own->decider == DECIDER_RULE &&
		   (theirs.outcome == DECISION_ALLOW || theirs.status == STATUS_PENDING)) {
		verdict = own;
	}
	mask_copy(verdict->reason, sizeof(verdict->reason), verdict->reason);
	http_exchange_reply_json(call->exchange, verdict->status == STATUS_PENDING ? 202 : 200,
				 verdict_to_json(verdict));
}

static void restrict_record(const struct policy *policy, struct record *record,
			    struct verdict *verdict)
{
	struct judgement judgement;

	policy_judge(policy, record, &judgement);
	if (judgement.decision == DECISION_DENY) {
		verdict_decide(verdict, DECISION_DENY, DECIDER_RULE, judgement.reason);
		text_copy(verdict->rule, sizeof(verdict->rule), judgement.rule);
	} else if (!judgement.prompted) {
		return;
	}
	json_t *restriction = json_object();
	jsonx_set_text(restriction, "decision",
		       judgement.decision == DECISION_DENY ? "forbidden" : "prompt");
	jsonx_set_text(restriction, "reason", judgement.reason);
	jsonx_set_text(restriction, "rule", judgement.rule);
	json_object_set_new(record->json, "restriction", restriction);
}

void endpoint_forward_review(struct api_call *call)
{
	struct buf body = BUF_INIT;
	struct record record;

	if (review_routes_read_record(call, &record) < 0)
		return;
	char *id = call->local_verdict.id;
	/* The id is what makes it safe to send the record again. */
	if (record.id)
		text_copy(id, sizeof(call->local_verdict.id), record.id);
	else
		verdict_make_id(id);
	restrict_record(call->server->local_policy, &record, &call->local_verdict);
	jsonx_set_text(record.json, "id", id);
	jsonx_dump(&body, record.json);
	record_release(&record);
	send_on(call, &(struct endpoint_request){ .path = "/v1/reviews", .body = &body },
		on_verdict);
	buf_release(&body);
}
