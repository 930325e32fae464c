#include "reviewer/http/endpoint_client.h"

/* Verifying a large store takes minutes. */
enum { COMMAND_WAIT_MS = 600000 };
/* An audit page holds whole actions, which grow as they are escaped. */
enum { ANSWER_MS = 10000, UPLOAD_BYTES_PER_MS = 100, REPLY_MAX_BYTES = 256 << 20 };

/* The token's length, without the line end that a secrets file leaves on it. */
static int token_len(const char *token)
{
	int len = 0;

	while (token && isgraph((unsigned char)token[len]))
		len++;
	return len && !token[len + (int)strspn(token + len, " \r\n")] ? len : 0;
}

int endpoint_check(const struct config *config, struct error *err)
{
	if (transport_check_url(config->endpoint, config->allow_plain_http, err) < 0)
		return error_wrap(err, "endpoint");
	if (token_len(getenv("APPROVD_TOKEN")) == 0)
		return error_set(err, "the endpoint needs a token in APPROVD_TOKEN");
	return 0;
}

static void add_url(struct buf *url, const char *base, const struct endpoint_request *request)
{
	size_t len = strlen(base);
	const char *name;
	json_t *value;

	buf_add(url, base, len - (base[len - 1] == '/'));
	buf_add_text(url, request->path);
	json_object_foreach ((json_t *)request->query, name, value)
		transport_add_query(url, name, json_string_value(value));
}

struct transfer *endpoint_send(const struct config *config, struct transport *transport,
			       const struct endpoint_request *request, transport_done *done,
			       void *arg)
{
	const char *token = getenv("APPROVD_TOKEN");
	struct strlist headers = STRLIST_INIT;
	struct buf url = BUF_INIT;
	struct transport_request http = {
		.headers = &headers,
		.body = request->body,
		.ca_file = config->endpoint_ca_file,
		.timeout_ms = ANSWER_MS + request->wait_ms,
		.retry_for_ms = config->review.timeout_ms + request->wait_ms,
		.max_reply_bytes = REPLY_MAX_BYTES,
	};

	add_url(&url, config->endpoint, request);
	http.url = url.data;
	if (request->body)
		http.timeout_ms += (int64_t)(request->body->len / UPLOAD_BYTES_PER_MS);
	strlist_take(&headers, mem_printf("Authorization: Bearer %.*s", token_len(token), token));
	/* Short exchanges tell a slow review from a dead endpoint, and outlive a replica. */
	strlist_add(&headers, "Prefer: respond-async");
	struct transfer *transfer = transport_start(transport, &http, done, arg);
	strlist_release(&headers);
	buf_release(&url);
	return transfer;
}

int endpoint_check_reply(const struct transport_reply *reply, struct error *err)
{
	if (reply->status == 200 || reply->status == 202)
		return 0;
	if (reply->status == 0)
		return error_set(err, "the endpoint cannot be reached: %s", reply->failure);
	json_t *problem = jsonx_parse(buf_text(reply->body), reply->body->len, err);
	const char *detail = jsonx_get_text(problem, "detail");
	error_fill(err, 0, "the endpoint answered %d%s%s", reply->status, detail ? ": " : "",
		   detail ? detail : "");
	json_decref(problem);
	return -1;
}

struct blocking_call {
	struct audit_answer *answer;
	struct error *err;
	int rc;
};

static void keep_reply(void *arg, const struct transport_reply *reply)
{
	struct blocking_call *call = arg;

	call->rc = endpoint_check_reply(reply, call->err);
	if (call->rc < 0)
		return;
	const char *next = transport_header(reply, "Approvd-Next");
	buf_add(&call->answer->body, buf_text(reply->body), reply->body->len);
	text_copy(call->answer->next, sizeof(call->answer->next), next ? next : "");
}

int endpoint_call(const struct config *config, struct endpoint_request request,
		  struct audit_answer *answer, struct error *err)
{
	struct blocking_call call = { answer, err, -1 };
	struct loop *loop;

	buf_set_len(&answer->body, 0);
	if (endpoint_check(config, err) < 0 || !(loop = loop_new(err)))
		return -1;
	struct transport transport = { loop, .max_connections = TRANSPORT_CONNECTIONS };
	request.wait_ms = COMMAND_WAIT_MS;
	endpoint_send(config, &transport, &request, keep_reply, &call);
	while (transport.under_way)
		loop_turn(loop);
	transport_release(&transport);
	loop_free(loop);
	return call.rc;
}
