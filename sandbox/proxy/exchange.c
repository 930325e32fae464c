/* One request and its response, whether or not the connection was opened. */
#include "sandbox/proxy/proxy.h"
#include "sandbox/proxy/response.h"

#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

int exchange_read_ahead(struct proxy_session *session, size_t len)
{
	struct http_request *request = &session->request;
	struct stream *client = &session->client;
	const char *expect = http_headers_get(&request->headers, "Expect");
	int64_t end = clock_steady_ms() + PROXY_TIMEOUT_MS;

	if (expect && strcasecmp(expect, "100-continue") == 0) {
		http_headers_remove(&request->headers, "Expect");
		if (text_is(request->version, "HTTP/1.1") &&
		    stream_write(client, CONTINUE, strlen(CONTINUE), &session->err) < 0)
			return -1;
	}
	for (;;) {
		if (http_body_move(&request->body, &client->unread, &session->content,
				   &session->err) < 0)
			return -1;
		if (session->content.len >= len || request->body.state == BODY_DONE ||
		    clock_steady_ms() > end)
			return 0;
		if (stream_read(client, clock_steady_ms() + EXCHANGE_PAUSE_MS) < 0)
			return errno == ETIMEDOUT
				       ? 0
				       : error_errno(&session->err, "cannot read the body");
	}
}

static enum flow_state filter_request(void *arg, struct buf *in, bool at_end, struct buf *out,
				      struct error *err)
{
	struct proxy_session *session = arg;
	struct http_request *request = &session->request;

	(void)at_end;
	if (http_body_move(&request->body, in, &session->content, err) < 0)
		return FLOW_FAILED;
	http_body_add(out, &session->content, request->chunked, request->body.state == BODY_DONE);
	return request->body.state == BODY_DONE ? FLOW_WHOLE : FLOW_MORE;
}

static int run_websocket(struct proxy_session *session)
{
	struct websocket websocket = { .echo = &session->echo };
	struct flow up = { .from = &session->client, .to = &session->server };
	struct flow down = { .from = &session->server, .to = &session->client, .arg = &websocket };

	down.filter = session->echo.reals.count ? websocket_filter : NULL;
	int rc = flow_run(&up, &down, &session->err);
	websocket_release(&websocket);
	return rc;
}

bool exchange_run(struct proxy_session *session)
{
	struct stream *client = &session->client, *server = &session->server;
	struct response response = { .request = &session->request, .echo = &session->echo };
	struct flow up = { client, server, filter_request, .arg = session };
	struct flow down = { server, client, response_filter, .arg = &response };

	http_add_request(&up.out, &session->request,
			 session->forwards ? buf_text(&session->login) : NULL);
	int rc = flow_run(&up, &down, &session->err);
	if (rc == 0 && response.head.websocket)
		rc = run_websocket(session);
	bool goes_on = rc == 0 && !response.head.last && !response.head.websocket && !up.lost;
	if (rc < 0 && up.state == FLOW_FAILED && !response.started) {
		proxy_reply(session, RESULT_MALFORMED);
	} else if (rc < 0 && !response.started && (response.heard || !session->reused)) {
		proxy_reply(session, proxy_fail(session, RESULT_UNREACHABLE));
	} else if (!goes_on && (rc == 0 || !response.started)) {
		/* A client knows when to try again if an idle server closed as the request came. */
		stream_shut(client,
			    response.body.state == BODY_UNTIL_CLOSE && server->state == STREAM_CUT);
		stream_finish(client);
	}
	response_release(&response);
	session->reused = true;
	return goes_on;
}

void exchange_release(struct proxy_session *session)
{
	http_request_release(&session->request);
	buf_release(&session->content);
	echo_release(&session->echo);
}
