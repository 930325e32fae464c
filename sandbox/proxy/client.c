#include "sandbox/proxy/client.h"

#include "policy/base/text.h"
#include "sandbox/proxy/gate.h"
#include "sandbox/proxy/relay.h"
#include "sandbox/proxy/socks.h"

/* Behind a proxy, outside names often cannot be looked up at all. */
enum { CHAINED_LOOKUP_MS = 2000 };

enum result {
	RESULT_MALFORMED,
	RESULT_UNSUPPORTED,
	RESULT_REFUSED,
	RESULT_UNREACHABLE,
	RESULT_OPEN
};

static const struct {
	const char *status;
	enum socks_reply code;
} replies[] = {
	[RESULT_MALFORMED] = { "400 Bad Request", SOCKS_FAILED },
	[RESULT_UNSUPPORTED] = { "501 Not Implemented", SOCKS_UNSUPPORTED },
	[RESULT_REFUSED] = { "403 Forbidden", SOCKS_NOT_ALLOWED },
	[RESULT_UNREACHABLE] = { "502 Bad Gateway", SOCKS_UNREACHABLE },
	[RESULT_OPEN] = { "200 Connection established", SOCKS_GRANTED },
};

struct session {
	struct stream *client;
	struct stream server;
	bool socks;
	struct http_request request; /* of SOCKS too, as a tunnel */
	const struct upstream *upstream;
	struct error err; /* what the client is told */
};

static ssize_t sniff(void *session, const char *bytes, size_t len, struct error *err)
{
	struct session *self = session;
	uint8_t method = SOCKS_NO_METHOD;
	ssize_t used;

	self->socks = bytes[0] == SOCKS_VERSION;
	if (!self->socks)
		return http_parse_request(&self->request, bytes, len, err);
	used = socks_parse_greeting(&method, bytes, len, err);
	if (used > 0 &&
	    stream_write(self->client, (uint8_t[]){ SOCKS_VERSION, method }, 2, err) < 0)
		return -1;
	return used > 0 && method == SOCKS_NO_METHOD ? error_set(err, "no login is offered") : used;
}

static enum result read_request(struct session *session)
{
	struct socks_message message;

	if (stream_parse(session->client, sniff, session, &session->err) < 0)
		return RESULT_MALFORMED;
	if (!session->socks)
		return RESULT_OPEN;
	if (stream_parse(session->client, socks_parse_message, &message, &session->err) < 0)
		return RESULT_MALFORMED;
	if (message.code != SOCKS_CONNECT)
		return RESULT_UNSUPPORTED;
	session->request.target = message.target;
	session->request.tunnel = true;
	return message.target.port ? RESULT_OPEN : RESULT_MALFORMED;
}

static int open_server(struct session *session, const struct addresses *addresses)
{
	const struct upstream *upstream = session->upstream;
	const struct http_request *request = &session->request;
	bool forwards = upstream && upstream->kind == UPSTREAM_HTTP && !request->tunnel;
	struct buf head = BUF_INIT;
	int rc;

	if (upstream ? upstream_connect(upstream, &session->server, &session->err)
		     : dial_connect(&session->server, addresses, (struct socket_maker){ 0 },
				    &session->err))
		return -1;
	if (upstream && !forwards &&
	    upstream_tunnel(upstream, &session->server, &request->target, &session->err) < 0)
		return -1;
	if (request->tunnel)
		return 0;
	http_add_request(&head, request, forwards ? buf_text(&upstream->headers) : NULL);
	rc = stream_write(&session->server, head.data, head.len, &session->err);
	buf_release(&head);
	return rc;
}

/* The order is the promise: the name is judged, then looked up once, and what was found is used. */
static enum result pass_gate(struct session *session, struct gate *gate)
{
	struct stream *client = session->client;
	/* A client that has sent all it has to say may close its half and still want the answer. */
	bool waits = session->request.tunnel && !client->unread.len;
	struct addresses addresses;

	if (!gate_admits_host(gate, waits ? client->fd : 0))
		return RESULT_REFUSED;
	if (dial_resolve(&addresses, gate->target, client->stop,
			 session->upstream ? CHAINED_LOOKUP_MS : STREAM_TIMEOUT_MS,
			 &session->err) < 0) {
		if (!session->upstream)
			return RESULT_UNREACHABLE;
	} else if (!gate_admits_addresses(gate, &addresses)) {
		return RESULT_REFUSED;
	}
	if (open_server(session, &addresses) == 0)
		return RESULT_OPEN;
	if (session->upstream && session->upstream->kind == UPSTREAM_UNUSABLE)
		gate_record_refusal(gate, session->err.text);
	return RESULT_UNREACHABLE;
}

static enum result open_target(struct session *session, const struct proxy_options *options)
{
	char name[HOST_PORT_TEXT_SIZE];
	enum result result;
	struct gate gate;

	gate_init(&gate, options, &session->request.target, session->client->fd);
	result = pass_gate(session, &gate);
	host_port_format(gate.target, 0, name);
	if (result == RESULT_REFUSED)
		error_fill(&session->err, 0, "%s was refused. %s", name, buf_text(&gate.refusal));
	else if (result == RESULT_UNREACHABLE)
		error_prepend(&session->err, "%s", name);
	gate_release(&gate);
	return result;
}

static int reply(struct session *session, enum result result)
{
	struct buf out = BUF_INIT, text = BUF_INIT;
	int rc;

	if (session->socks) {
		socks_add_message(&out, &(struct socks_message){ (uint8_t)replies[result].code,
								 { "0.0.0.0", 0 } });
	} else if (result != RESULT_OPEN) {
		buf_add_text(&text, "approvd: ");
		for (char *at = session->err.text; (at = strchr(at, '\n'));)
			*at = ' ';
		text_escape(&text, session->err.text);
		buf_printf(&out,
			   "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
			   "X-Content-Type-Options: nosniff\r\nContent-Length: %zu\r\nConnection: "
			   "close\r\n\r\n%s\n",
			   replies[result].status, text.len + 1, text.data);
	} else if (session->request.tunnel) {
		buf_printf(&out, "HTTP/1.1 %s\r\n\r\n", replies[result].status);
	}
	rc = stream_write(session->client, out.data, out.len, &session->err);
	buf_release(&out);
	buf_release(&text);
	return rc;
}

void client_serve(struct stream *client, const struct proxy_options *options,
		  const struct upstreams *upstreams)
{
	struct session session = { .client = client, .server = { .fd = -1, .stop = client->stop } };
	struct http_request *request = &session.request;
	enum result result = read_request(&session);

	if (result == RESULT_OPEN) {
		session.upstream = upstreams_choose(upstreams, &request->target, request->tunnel);
		result = open_target(&session, options);
	}
	if (reply(&session, result) < 0 || result != RESULT_OPEN)
		stream_finish(client);
	else if (request->tunnel)
		relay_tunnel(client, &session.server);
	else
		relay_exchange(client, &session.server, &request->body);
	stream_release(&session.server);
	http_request_release(request);
}
