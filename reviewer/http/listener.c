#include "reviewer/http/listener.h"

#include "policy/config/config.h"

#include <microhttpd.h>

/* Most verdicts come sooner than this, and are spared the cost of watching for a hang-up. */
enum { WATCH_AFTER_MS = 50 };

/* After a resume or a close, libmicrohttpd has work that its descriptor does not announce. */
static void listener_run_soon(void *arg)
{
	struct listener *listener = arg;

	if (!listener->timer.slot)
		loop_start_timer(listener->loop, &listener->timer, 0);
}

enum stage { STAGE_IDLE, STAGE_ADMITTING, STAGE_RECEIVING, STAGE_HANDLING, STAGE_REPLYING };

struct http_connection {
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

static void allow_time(struct http_connection *connection, int64_t ms)
{
	loop_start_timer(connection->listener->loop, &connection->timer, ms);
}

static enum MHD_Result suspend(struct http_connection *connection)
{
	connection->suspended = true;
	MHD_suspend_connection(connection->exchange.mhd);
	allow_time(connection, WATCH_AFTER_MS);
	return MHD_YES;
}

static void wake(struct http_exchange *exchange)
{
	struct http_connection *connection = (struct http_connection *)exchange;

	if (!connection->suspended)
		return;
	connection->suspended = false;
	loop_unwatch(connection->listener->loop, &connection->watch);
	allow_time(connection, LISTENER_KEEP_ALIVE_MS);
	MHD_resume_connection(exchange->mhd);
	listener_run_soon(connection->listener);
}

static void on_hang_up(void *arg)
{
	struct http_connection *connection = arg;

	loop_unwatch(connection->listener->loop, &connection->watch);
	if (connection->exchange.hung_up)
		connection->exchange.hung_up(connection->exchange.context);
}

static void cut_off(struct http_connection *connection)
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
	struct http_connection *connection = arg;
	int64_t left = connection->body_began_ms + LISTENER_SLOW_MS - clock_steady_ms() +
		       (int64_t)(connection->received / LISTENER_SLOW_BYTES_PER_MS);

	if (connection->suspended) {
		/* libmicrohttpd does not notice that a suspended client has left. */
		if (loop_watch(connection->listener->loop, &connection->watch, EPOLLRDHUP,
			       ERROR_IGNORED) < 0)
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

static void begin(struct http_connection *connection, const char *method, const char *path)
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
		listener->admit(listener->arg, exchange);
}

static size_t *bytes_of(struct listener *listener, const char *sender)
{
	return map_get_or_add(&listener->sender_bytes, sender, sizeof(size_t));
}

/* Once there is a refusal, the rest of the body is thrown away and earns no more time. */
static void receive(struct http_connection *connection, const char *bytes, size_t len)
{
	struct http_exchange *exchange = &connection->exchange;
	struct listener *listener = connection->listener;
	size_t *own = exchange->sender ? bytes_of(listener, exchange->sender) : NULL;

	if (exchange->response)
		return;
	if (connection->received + len > exchange->body_max) {
		refuse_size(exchange);
	} else if (listener->body_bytes + len > LISTENER_BODIES_MAX_BYTES ||
		   (own && *own + len > LISTENER_SENDER_MAX_BYTES)) {
		http_exchange_retry_later(exchange, 429, 1,
					  "too many large requests are under way");
	} else {
		buf_add(&exchange->body, bytes, len);
		connection->received += len;
		listener->body_bytes += len;
		if (own)
			*own += len;
	}
}

static enum MHD_Result send_reply(struct http_connection *connection)
{
	struct http_exchange *exchange = &connection->exchange;

	connection->stage = STAGE_REPLYING;
	allow_time(connection, LISTENER_KEEP_ALIVE_MS);
	if (connection->listener->closed)
		http_exchange_add_header(exchange, "Connection", "close");
	return MHD_queue_response(exchange->mhd, exchange->status, exchange->response);
}

static enum MHD_Result after_head(struct http_connection *connection)
{
	struct http_exchange *exchange = &connection->exchange;

	if (!exchange->admitted && !exchange->response)
		return suspend(connection);
	if (!exchange->response && connection->declared > exchange->body_max)
		refuse_size(exchange);
	/* Replying before the body closes the connection, so do it only if a body is coming. */
	if (exchange->response && connection->unread)
		return send_reply(connection);
	connection->stage = STAGE_RECEIVING;
	connection->body_began_ms = clock_steady_ms();
	allow_time(connection, LISTENER_SLOW_MS);
	return MHD_YES;
}

static enum MHD_Result after_body(struct http_connection *connection)
{
	struct listener *listener = connection->listener;
	struct http_exchange *exchange = &connection->exchange;

	connection->unread = false;
	connection->stage = STAGE_HANDLING;
	if (!exchange->response)
		listener->handle(listener->arg, exchange);
	return exchange->response ? send_reply(connection) : suspend(connection);
}

/* Called for the head, for each piece of the body, at its end, and again after each resume. */
static enum MHD_Result on_request(void *arg, struct MHD_Connection *mhd, const char *path,
				  const char *method, const char *version, const char *bytes,
				  size_t *len, void **context)
{
	struct http_connection *connection = *context;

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

static void on_completed(void *arg, struct MHD_Connection *mhd, void **context,
			 enum MHD_RequestTerminationCode how)
{
	struct http_connection *connection = *context;
	struct listener *listener = arg;

	if (!connection)
		return;
	listener->body_bytes -= connection->received;
	if (connection->exchange.sender)
		*bytes_of(listener, connection->exchange.sender) -= connection->received;
	listener->finish(listener->arg, &connection->exchange);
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

static void on_change(void *arg, struct MHD_Connection *mhd, void **context,
		      enum MHD_ConnectionNotificationCode what)
{
	struct http_connection *connection = *context;
	struct listener *listener = arg;

	if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
		loop_stop_timer(listener->loop, &connection->timer);
		certificate_free(connection->certificate);
		free(connection);
		listener_run_soon(listener);
		return;
	}
	connection = *context = mem_alloc(sizeof(*connection));
	*connection = (struct http_connection){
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

static void run(void *arg)
{
	struct listener *listener = arg;
	MHD_UNSIGNED_LONG_LONG timeout;

	MHD_run(listener->daemon);
	if (MHD_get_timeout(listener->daemon, &timeout) == MHD_YES)
		listener_run_soon(listener);
}

/* Decoded too early, %2F would split a name and %00 would end it. */
static size_t keep_encoded(void *arg, struct MHD_Connection *mhd, char *text)
{
	(void)arg;
	(void)mhd;
	return strlen(text);
}

/* libmicrohttpd needs a fixed certificate or this callback; on_change() sets the real one. */
static int no_certificate(void)
{
	return -1;
}

int listener_start(struct listener *listener, struct error *err)
{
	int domain = AF_UNSPEC;
	unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
	struct MHD_OptionItem items[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener->fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, listener->max_connections, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, LISTENER_HEAD_MAX_BYTES, NULL },
		{ listener->tls_cert ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0,
		  no_certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	getsockopt(listener->fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	listener->local = domain == AF_UNIX;
	listener->watch = (struct loop_watch){ .ready = listener_run_soon, .arg = listener };
	listener->timer = (struct loop_timer){ .fire = run, .arg = listener };
	listener->lingering.loop = listener->loop;
	if (listener_renew(listener, err) < 0)
		return -1;
	listener->daemon = MHD_start_daemon(
		flags | (listener->tls_cert ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, listener,
		MHD_OPTION_ARRAY, items, MHD_OPTION_NOTIFY_COMPLETED, on_completed, listener,
		MHD_OPTION_NOTIFY_CONNECTION, on_change, listener, MHD_OPTION_UNESCAPE_CALLBACK,
		keep_encoded, NULL, MHD_OPTION_END);
	if (!listener->daemon)
		return error_set(err, "cannot start the HTTP server");
	listener->watch.fd =
		MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	listener_run_soon(listener);
	return loop_watch(listener->loop, &listener->watch, EPOLLIN, err);
}

int listener_renew(struct listener *listener, struct error *err)
{
	char stamp[HASH_HEX_SIZE];
	struct hash hash;

	if (!listener->tls_cert)
		return 0;
	hash_init(&hash);
	stamp_file(&hash, listener->tls_cert);
	stamp_file(&hash, listener->tls_key);
	hash_finish(&hash, stamp);
	if (text_is(stamp, listener->stamp))
		return 0;
	memcpy(listener->stamp, stamp, sizeof(stamp));
	struct certificate *certificate =
		certificate_new(listener->tls_cert, listener->tls_key, err);
	if (!certificate)
		return -1;
	certificate_free(listener->certificate);
	listener->certificate = certificate;
	return 1;
}

void listener_release(struct listener *listener)
{
	loop_unwatch(listener->loop, &listener->watch);
	if (listener->daemon)
		MHD_stop_daemon(listener->daemon);
	loop_stop_timer(listener->loop, &listener->timer);
	lingering_close_release(&listener->lingering);
	map_release(&listener->sender_bytes, free);
	certificate_free(listener->certificate);
}

void listener_close(struct listener *listener)
{
	/* Whoever has connected already gets a reply and not a reset. */
	run(listener);
	listener->closed = true;
	close(MHD_quiesce_daemon(listener->daemon));
}
