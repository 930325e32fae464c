#include "sandbox/supervisor/network/request_check.h"

#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

/* What the proxy says of one request. The texts are borrowed from its message. */
struct request {
	bool is_tls, needs_server;
	enum request_kind kind;
	const char *method, *path, *body;
	struct strlist decoys;
	json_t *push;
};

static int take_request(struct request *request, struct message *message, struct error *err)
{
	request->is_tls = message_take_flag(message);
	request->needs_server = message_take_flag(message);
	request->kind = (enum request_kind)message_take_int(message, REQUEST_WRITE, REQUEST_READ);
	request->method = message_take_text(message);
	request->path = message_take_text(message);
	request->body = message_take_text(message);
	message_take_texts(message, &request->decoys);
	request->push = message_take_json(message);
	if (message->kind != PROXY_JUDGE || !request->method || !request->path ||
	    strlen(request->path) > PROXY_PATH_MAX_BYTES ||
	    request->decoys.count > PROXY_MAX_DECOYS)
		return error_set(err, "the proxy's question cannot be right");
	return message_check(message, err);
}

static void describe(struct host_check *check, const struct request *request)
{
	struct strlist names = STRLIST_INIT;
	struct buf text = BUF_INIT;

	host_check_begin(check);
	jsonx_set_text(check->action, "method", request->method);
	jsonx_set_text(check->action, "path", request->path);
	jsonx_set_text(check->action, "body", request->body);
	if (request->kind == REQUEST_READ)
		json_object_set_new(check->action, "read", json_true());
	for (size_t i = 0; i < check->decoys.count; i++)
		if (strlist_has(&request->decoys, check->decoys.items[i]))
			strlist_add_once(&names, check->credentials.items[i]);
	for (size_t i = 0; i < names.count; i++)
		buf_printf(&text, "%s%s", i ? ", " : "", names.items[i]);
	jsonx_set_text(check->action, "credential", text.data);
	strlist_release(&names);
	buf_release(&text);
}

static int add_value(const struct host_check *check, const struct request *request,
		     const char *decoy, struct message *answer, struct error *err)
{
	struct message message = { .kind = CREDENTIALS_FETCH };
	struct helper_call call;

	if (!strlist_has(&check->decoys, decoy))
		return error_set(err, "the proxy asks for a credential of another host");
	message_add_text(&message, check->destination.host);
	message_add_int(&message, check->destination.port);
	message_add_int(&message, request->is_tls);
	message_add_text(&message, request->path);
	message_add_text(&message, decoy);
	int rc = helper_connect(&call, check->network->credential_finder, err) < 0
			 ? -1
			 : helper_send(&call, &message, err);
	struct pollfd waits[] = { { call.socket, POLLIN, 0 },
				  { check->network->worker.stop, POLLIN, 0 } };
	/* A keyring may be waiting for a user who has left. */
	if (rc == 0 && poll(waits, COUNT_OF(waits), CREDENTIALS_FETCH_SECONDS * 1000) >= 0 &&
	    !waits[0].revents)
		rc = error_set(err, "the credential was not fetched in time");
	if (rc == 0)
		rc = helper_receive(&call, &message, err);
	helper_disconnect(&call);
	message_add_text(answer, message_take_text(&message));
	message_add_text(answer, message_take_text(&message));
	if (rc == 0)
		rc = ask_mask(check->network->ask, true, &message, err);
	message_release(&message);
	return rc;
}

/* Makes the answer a PROXY_ALLOWED, or leaves the reason in the check. */
static bool settle(struct host_check *check, const struct request *request, struct message *answer)
{
	const struct host_use use = { .lends = request->decoys.count,
				      .writes = request->kind != REQUEST_READ,
				      .push = request->push };
	struct error err;

	describe(check, request);
	if (!host_check_judge(check, use))
		return false;
	for (size_t i = 0; i < request->decoys.count; i++) {
		if (add_value(check, request, request->decoys.items[i], answer, &err) < 0) {
			host_check_record_refusal(check, err.text);
			return false;
		}
	}
	answer->kind = PROXY_ALLOWED;
	return true;
}

/* The connector answers the proxy, with a socket or with why there is none. */
static int connect_server(struct host_check *check, bool is_tls, struct helper_call *connector,
			  bool *connected)
{
	if (!connector)
		return -1;
	struct message opening = { CONNECTOR_SERVER, .fds = { check->caller }, .fd_count = 1 };
	int rc = 0;

	message_add_text(&opening, check->is_forwarded ? NULL : check->destination.host);
	message_add_int(&opening, check->destination.port);
	message_add_int(&opening, is_tls);
	message_add_int(&opening, check->private_is_open);
	if (connector->socket < 0)
		rc = helper_connect(connector, check->network->connector, ERROR_IGNORED);
	if (rc == 0)
		rc = host_check_follow(check, connector, &opening, connected);
	message_release(&opening);
	return rc;
}

/* How the last request may reach its server. */
enum route { ROUTE_NONE, ROUTE_PLAIN, ROUTE_TLS };

static int reconnect(struct host_check *check, struct helper_call *connector, enum route *route)
{
	const enum route allowed = *route;

	*route = ROUTE_NONE;
	return allowed ? connect_server(check, allowed == ROUTE_TLS, connector, &(bool){ true })
		       : -1;
}

static int record_failure(struct host_check *check, struct message *message)
{
	const bool was_allowed = message_take_flag(message);
	const char *reason = message_take_text(message);

	if (!reason || strlen(reason) > sizeof(struct error))
		return -1;
	if (!was_allowed || !check->action)
		host_check_begin(check);
	host_check_record_refusal(check, reason);
	(void)!message_send(check->caller, &(struct message){ .kind = PROXY_FAILED },
			    ERROR_IGNORED);
	return 0;
}

static int answer_request(struct host_check *check, struct message *question,
			  struct helper_call *connector, enum route *route)
{
	struct request request = { 0 };
	struct message answer = { 0 };
	bool goes_on = true;
	int rc = take_request(&request, question, ERROR_IGNORED);

	if (rc == 0 && !settle(check, &request, &answer)) {
		message_release(&answer);
		answer.kind = PROXY_REFUSED;
		message_add_text(&answer, buf_text(&check->refusal));
	} else if (rc == 0 && request.needs_server) {
		rc = connect_server(check, request.is_tls, connector, &goes_on);
	}
	*route = answer.kind != PROXY_ALLOWED ? ROUTE_NONE
		 : request.is_tls             ? ROUTE_TLS
					      : ROUTE_PLAIN;
	/* The proxy may have dropped a client that stopped waiting. */
	if (rc == 0 && goes_on)
		(void)!message_send(check->caller, &answer, ERROR_IGNORED);
	message_release(&answer);
	strlist_release(&request.decoys);
	json_decref(request.push);
	return rc;
}

static int open_client(const struct host_check *check, struct helper_call *proxy, int client)
{
	struct message trust = { 0 }, opening = { .kind = PROXY_OPEN };
	int rc = network_find_trust(check->network, &trust, ERROR_IGNORED);

	opening.fds[0] = trust.fds[TRUST_SERVERS];
	opening.fds[1] = client;
	opening.fd_count = client < 0 ? 1 : 2;
	message_add_text(&opening, check->destination.host);
	message_add_int(&opening, check->destination.port);
	message_add_texts(&opening, check->decoys.items);
	if (rc == 0)
		rc = message_send(proxy->socket, &opening, ERROR_IGNORED);
	message_release(&opening);
	message_release(&trust);
	return rc;
}

int request_check_serve(struct host_check *check, struct helper_call *proxy,
			struct helper_call *connector, int client)
{
	return open_client(check, proxy, client) < 0
		       ? -1
		       : request_check_follow(check, proxy, connector, &check->network->worker);
}

int request_check_follow(struct host_check *check, struct helper_call *proxy,
			 struct helper_call *connector, const struct worker *worker)
{
	struct message message = { 0 };
	enum route route = ROUTE_NONE;
	int rc = 0;

	while (rc == 0 && worker_await(worker, proxy->socket, POLLIN) &&
	       (rc = helper_receive(proxy, &message, ERROR_IGNORED)) == 0 &&
	       message.kind != PROXY_DONE)
		rc = message.kind == PROXY_FAILED ? record_failure(check, &message)
		     : message.kind == PROXY_RECONNECT
			     ? reconnect(check, connector, &route)
			     : answer_request(check, &message, connector, &route);
	message_release(&message);
	return rc;
}
