#include "reviewer/http/client.h"

#include "policy/base/text.h"
#include "reviewer/http/endpoint_client.h"

/* Verifying a large store takes minutes. */
enum { CLIENT_WAIT_MS = 600000 };

struct waiter {
	struct client_reply *reply;
	struct error *err;
	bool done;
	int rc;
};

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct waiter *waiter = arg;
	const char *next = reply->status ? transport_header(reply, "Approvd-Next") : NULL;

	waiter->done = true;
	waiter->reply->status = reply->status;
	waiter->rc = endpoint_check_reply(reply, waiter->err);
	if (waiter->rc < 0)
		return;
	buf_add(&waiter->reply->body, buf_text(reply->body), reply->body->len);
	text_copy(waiter->reply->next, sizeof(waiter->reply->next), next ? next : "");
}

static int send_and_wait(const struct config *config, const struct buf *body, const char *path,
			 const json_t *query, struct client_reply *reply, struct error *err)
{
	const struct endpoint_request request = { path, query, body, CLIENT_WAIT_MS };
	struct waiter waiter = { .reply = reply, .err = err };
	struct http_retry *retry;
	struct loop *loop;

	buf_release(&reply->body);
	*reply = (struct client_reply){ 0 };
	if (endpoint_check(config, err) < 0)
		return -1;
	loop = loop_new(err);
	if (!loop)
		return -1;
	retry = http_retry_new(loop);
	endpoint_send(config, retry, &request, on_reply, &waiter);
	while (!waiter.done)
		loop_turn(loop);
	http_retry_free(retry);
	loop_free(loop);
	return waiter.rc;
}

int client_send(const struct config *config, bool post, const char *path, const json_t *query,
		struct client_reply *reply, struct error *err)
{
	return send_and_wait(config, post ? &BUF_INIT : NULL, path, query, reply, err);
}

json_t *client_post(const struct config *config, const char *path, const struct buf *body,
		    struct error *err)
{
	struct client_reply reply = { 0 };
	json_t *json = NULL;

	if (send_and_wait(config, body, path, NULL, &reply, err) == 0) {
		json = doc_parse(buf_text(&reply.body), reply.body.len, err);
		if (!json)
			error_prepend(err, "the endpoint's reply");
	}
	buf_release(&reply.body);
	return json;
}
