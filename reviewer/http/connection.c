#include "reviewer/http/connection.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"

#include <sys/socket.h>
#include <unistd.h>

/* Most verdicts come sooner than this, and are spared the cost of watching for a hang-up. */
enum { WATCH_AFTER_MS = 50 };

enum stage { STAGE_IDLE, STAGE_ADMITTING, STAGE_RECEIVING, STAGE_HANDLING, STAGE_REPLYING };

struct connection {
	struct http_exchange exchange; /* first, for wake() */
	struct listener *listener;
	struct certificate *certificate;
	struct loop_watch watch;
	struct loop_timer timer;
	enum stage stage;
	int64_t body_began_ms;
	uint64_t declared;
	size_t received;
	bool unread; /* a body is on its way */
	bool suspended;
};

static void allow_time(struct connection *connection, int64_t ms)
{
	loop_start_timer(connection->listener->loop, &connection->timer, ms);
}

static enum MHD_Result suspend(struct connection *connection)
{
	connection->suspended = true;
	MHD_suspend_connection(connection->exchange.mhd);
	allow_time(connection, WATCH_AFTER_MS);
	return MHD_YES;
}

static void wake(struct http_exchange *exchange)
{
	struct connection *connection = (struct connection *)exchange;

	if (!connection->suspended)
		return;
	connection->suspended = false;
	loop_unwatch(connection->listener->loop, &connection->watch);
	allow_time(connection, LISTENER_KEEP_ALIVE_MS);
	MHD_resume_connection(exchange->mhd);
	listener_run_soon(connection->listener);
}

static void on_hang_up(void *arg, uint32_t events)
{
	struct connection *connection = arg;

	(void)events;
	loop_unwatch(connection->listener->loop, &connection->watch);
	if (connection->exchange.hung_up)
		connection->exchange.hung_up(connection->exchange.hung_up_arg);
}

static void cut_off(struct connection *connection)
{
	static const char too_slow[] =
		"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n"
		"Content-Type: application/problem+json\r\n\r\n"
		"{\"type\":\"about:blank\",\"title\":\"Request Timeout\",\"status\":408,"
		"\"detail\":\"the body came too slowly\"}\n";

	/* libmicrohttpd cannot reply in the middle of a body. */
	if (connection->stage == STAGE_RECEIVING && !connection->certificate)
		send(connection->watch.fd, too_slow, strlen(too_slow), MSG_DONTWAIT | MSG_NOSIGNAL);
	shutdown(connection->watch.fd, SHUT_RDWR);
}

static void on_time(void *arg)
{
	struct connection *connection = arg;
	int64_t left = connection->body_began_ms + LISTENER_SLOW_MS - clock_steady_ms() +
		       (int64_t)(connection->received / LISTENER_SLOW_BYTES_PER_MS);
	struct error ignored;

	if (connection->suspended) {
		/* libmicrohttpd does not notice that a suspended client has left. */
		if (loop_watch(connection->listener->loop, &connection->watch, EPOLLRDHUP,
			       &ignored) < 0)
			allow_time(connection, WATCH_AFTER_MS);
	} else if (connection->stage == STAGE_RECEIVING && left > 0) {
		allow_time(connection, left);
	} else {
		cut_off(connection);
	}
}

static bool peer_is_owner(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void refuse_size(struct http_exchange *exchange)
{
	http_exchange_refuse(exchange, 413, "the body is larger than %zu bytes",
			     exchange->body_max);
}

static void begin(struct connection *connection, const char *method, const char *path)
{
	struct listener *listener = connection->listener;
	struct http_exchange *exchange = &connection->exchange;
	struct error err;
	bool chunked = false;
	int rc = http_exchange_framing(exchange, &connection->declared, &chunked, &err);

	exchange->method = method;
	exchange->path = path;
	connection->stage = STAGE_ADMITTING;
	connection->unread = rc < 0 || connection->declared > 0 || chunked;
	listener->busy++;
	if (listener->local && !peer_is_owner(connection->watch.fd))
		http_exchange_refuse(exchange, 403, "this reviewer belongs to another user");
	else if (rc < 0)
		http_exchange_refuse(exchange, 400, "%s", err.text);
	else
		listener->options.admit(listener->options.arg, exchange);
}

/* Once there is a refusal, the rest of the body is thrown away and earns no more time. */
static void receive(struct connection *connection, const char *bytes, size_t len)
{
	struct http_exchange *exchange = &connection->exchange;

	if (exchange->response)
		return;
	if (connection->received + len > exchange->body_max) {
		refuse_size(exchange);
	} else if (!holdings_add(&connection->listener->holdings, exchange->sender, len)) {
		http_exchange_retry_later(exchange, 429, 1,
					  "too many large requests are under way");
	} else {
		buf_add(&exchange->body, bytes, len);
		connection->received += len;
	}
}

static enum MHD_Result send_reply(struct connection *connection)
{
	struct http_exchange *exchange = &connection->exchange;

	connection->stage = STAGE_REPLYING;
	allow_time(connection, LISTENER_KEEP_ALIVE_MS);
	if (connection->listener->closed)
		http_exchange_add_header(exchange, "Connection", "close");
	return MHD_queue_response(exchange->mhd, exchange->status, exchange->response);
}

static enum MHD_Result after_head(struct connection *connection)
{
	struct http_exchange *exchange = &connection->exchange;

	if (!exchange->admitted && !exchange->response)
		return suspend(connection);
	if (!exchange->response && connection->declared > exchange->body_max)
		refuse_size(exchange);
	/* A reply at this stage ends the connection, which is worth it only to be spared a body. */
	if (exchange->response && connection->unread)
		return send_reply(connection);
	connection->stage = STAGE_RECEIVING;
	connection->body_began_ms = clock_steady_ms();
	allow_time(connection, LISTENER_SLOW_MS);
	return MHD_YES;
}

static enum MHD_Result after_body(struct connection *connection)
{
	const struct listener_options *options = &connection->listener->options;
	struct http_exchange *exchange = &connection->exchange;

	connection->unread = false;
	connection->stage = STAGE_HANDLING;
	if (!exchange->response)
		options->handle(options->arg, exchange);
	return exchange->response ? send_reply(connection) : suspend(connection);
}

/* Called for the head, for each piece of the body, at its end, and again after each resume. */
enum MHD_Result connection_on_request(void *arg, struct MHD_Connection *mhd, const char *path,
				      const char *method, const char *version, const char *bytes,
				      size_t *len, void **context)
{
	struct connection *connection = *context;

	(void)arg;
	(void)version;
	if (!connection) {
		connection = *context =
			MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				->socket_context;
		begin(connection, method, path);
	}
	if (connection->stage == STAGE_ADMITTING)
		return after_head(connection);
	if (*len == 0)
		return after_body(connection);
	receive(connection, bytes, *len);
	*len = 0;
	return MHD_YES;
}

void connection_on_completed(void *arg, struct MHD_Connection *mhd, void **context,
			     enum MHD_RequestTerminationCode how)
{
	struct connection *connection = *context;
	struct listener *listener = arg;

	if (!connection)
		return;
	holdings_remove(&listener->holdings, connection->exchange.sender, connection->received);
	listener->options.finish(listener->options.arg, &connection->exchange);
	if (connection->unread && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		lingering_close_add(&listener->lingering, connection->watch.fd);
	if (connection->exchange.response)
		MHD_destroy_response(connection->exchange.response);
	buf_release(&connection->exchange.body);
	connection->exchange = (struct http_exchange){ .mhd = mhd, .wake = wake };
	listener->busy--;
	connection->received = 0;
	connection->stage = STAGE_IDLE;
	*context = NULL;
}

void connection_on_change(void *arg, struct MHD_Connection *mhd, void **context,
			  enum MHD_ConnectionNotificationCode what)
{
	struct connection *connection = *context;
	struct listener *listener = arg;

	if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
		loop_stop_timer(listener->loop, &connection->timer);
		certificate_free(connection->certificate);
		free(connection);
		listener_run_soon(listener);
		return;
	}
	connection = *context = mem_alloc(sizeof(*connection));
	*connection = (struct connection){
		.exchange = { .mhd = mhd, .wake = wake },
		.listener = listener,
		.watch = { .ready = on_hang_up, .arg = connection },
		.timer = { .fire = on_time, .arg = connection },
	};
	connection->watch.fd =
		MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	if (listener->certificate)
		connection->certificate = certificate_present(
			listener->certificate,
			MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)
				->tls_session);
	allow_time(connection, LISTENER_SLOW_MS);
}
