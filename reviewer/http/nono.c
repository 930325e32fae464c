/*
 * The approval webhook of the nono sandbox: {"backend", "request"} in, {"decision", "reason"} out.
 * A grant is for that request alone, never for nono's session.
 */
#include "reviewer/http/routes.h"

static void carry(json_t *to, const char *key, const json_t *request, const char *from)
{
	json_object_set(to, key, json_object_get(request, from));
}

static void read_file(json_t *action, const json_t *request)
{
	const char *access = jsonx_get_text(request, "access");

	jsonx_set_text(action, "op", access && strcasecmp(access, "read") == 0 ? "read" : "write");
	carry(action, "path", request, "path");
}

static void read_network(json_t *action, const json_t *request)
{
	carry(action, "host", request, "host");
	carry(action, "port", request, "port");
}

/* The caller chooses its own argv[0]; "command" is what nono will run. */
static void read_command(json_t *action, const json_t *request)
{
	json_t *argv = json_deep_copy(json_object_get(request, "args"));

	json_array_remove(argv, 0);
	if (json_array_insert(argv, 0, json_object_get(request, "command")) == 0)
		json_object_set(action, "command", argv);
	json_decref(argv);
}

static void read_http(json_t *action, const json_t *request)
{
	json_t *arguments = json_object();

	carry(arguments, "method", request, "method");
	carry(arguments, "upstream", request, "upstream");
	carry(arguments, "path", request, "path");
	jsonx_set_text(action, "name", "http_request");
	json_object_set_new(action, "arguments", arguments);
}

static const struct {
	const char *type;
	const char *kind; /* of the action */
	void (*read)(json_t *action, const json_t *request);
} types[] = {
	{ "capability", "file", read_file },
	{ "network", "network", read_network },
	{ "command", "command", read_command },
	{ "endpoint", "tool", read_http },
};

static int read_request(struct record *record, const json_t *request, struct error *err)
{
	size_t i = 0;

	while (!text_is(jsonx_get_text(request, "capability_type"), types[i].type))
		if (++i == COUNT_OF(types))
			return error_set(err,
					 "request.capability_type must be capability, network, "
					 "command or endpoint");
	json_t *action = json_pack("{ss}", "kind", types[i].kind);
	types[i].read(action, request);
	json_t *json = json_pack("{so ss}", "action", action, "agent", "nono");
	carry(json, "justification", request, "reason");
	/* nono's proxy gives every session this one name, whose window would trip for good. */
	if (!text_is(jsonx_get_text(request, "session_id"), "proxy"))
		carry(json, "thread", request, "session_id");
	int rc = record_init(record, json, err);
	json_decref(json);
	return rc;
}

static void reply_decision(struct api_call *call, const struct verdict *verdict)
{
	http_exchange_reply_json(
		call->exchange, 200,
		json_pack("{ss so so}", "decision", verdict_allows(verdict) ? "granted" : "denied",
			  "reason", jsonx_text(verdict->reason), "id", jsonx_text(verdict->id)));
}

void nono_review(struct api_call *call)
{
	struct record record;
	struct error err;

	call->kept = jsonx_parse(buf_text(&call->exchange->body), call->exchange->body.len, &err);
	call->reply = reply_decision;
	if (call->kept && read_request(&record, json_object_get(call->kept, "request"), &err) == 0)
		review_routes_start(call, &record, false);
	else
		http_exchange_refuse(call->exchange, 400, "%s", err.text);
}
