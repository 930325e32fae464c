/* The console's view of this machine's runs. See policy/journal_protocol.h. */
#include "policy/base/message.h"
#include "reviewer/http/routes.h"

enum { RUNS_MAX_WAITING = 16 };

void run_routes_offer(struct api_call *call)
{
	http_exchange_reply_json(call->exchange, 200,
				 json_pack("{sb}", "runs", call->server->journals != NULL));
}

static struct api_call *take_oldest(struct journal_client *client)
{
	struct api_call *call = client->oldest;

	client->oldest = call->next_waiting;
	client->waiting--;
	return call;
}

static void refuse_as_gone(struct api_call *call)
{
	http_exchange_refuse(call->exchange, 503,
			     "the process that reads the runs has ended; start audit web again");
}

/* An answer is sent only once it is whole, so the wait for its rest is short. */
static void on_answer(void *arg)
{
	struct server *server = arg;
	struct journal_client *client = server->journals;
	struct message answer = { 0 };
	struct error err;
	int rc = message_receive(client->watch.fd, &answer, &err);
	const char *body = rc == 0 ? message_take_text(&answer) : NULL;

	if (client->oldest && body) {
		http_exchange_reply(take_oldest(client)->exchange, 200, "application/json", body,
				    strlen(body));
	} else if (client->oldest && rc < 0 && err.code == EREMOTE) {
		http_exchange_refuse(take_oldest(client)->exchange, 404, "%s", err.text);
	} else {
		client->gone = true;
		loop_unwatch(server->loop, &client->watch);
		while (client->oldest)
			refuse_as_gone(take_oldest(client));
	}
	message_release(&answer);
}

static int send_request(struct api_call *call)
{
	struct journal_client *client = call->server->journals;
	struct message request = { .kind = call->route->journal_request };

	if (client->gone)
		return -1;
	client->watch.ready = on_answer;
	client->watch.arg = call->server;
	message_add_text(&request, call->name);
	int rc = loop_watch(call->server->loop, &client->watch, EPOLLIN, ERROR_IGNORED);
	if (rc == 0)
		rc = message_send(client->watch.fd, &request, ERROR_IGNORED);
	message_release(&request);
	return rc;
}

void run_routes_get(struct api_call *call)
{
	struct journal_client *client = call->server->journals;

	if (!client) {
		http_exchange_refuse(call->exchange, 404,
				     "runs are shown only by approvd audit web, on your own store");
	} else if (client->waiting == RUNS_MAX_WAITING) {
		http_exchange_retry_later(call->exchange, 429, 1, "too many queries are under way");
	} else if (send_request(call) < 0) {
		refuse_as_gone(call);
	} else {
		struct api_call **end = &client->oldest;

		while (*end)
			end = &(*end)->next_waiting;
		*end = call;
		client->waiting++;
	}
}
