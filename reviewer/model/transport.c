#include "reviewer/model/transport.h"

#include "policy/base/backoff.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <sys/param.h>

enum { CONNECT_TIMEOUT_MS = 10000, CA_FILE_MAX_BYTES = 4 << 20 };

static const struct backoff backoff = {
	.max_tries = 6, .first_ms = 50, .jitter_percent = 50, .jitters_retry_after = true
};

struct transfer {
	struct transport *transport;
	CURL *easy;
	struct curl_slist *headers;
	struct buf sent, body;
	size_t max_bytes;
	char failure[CURL_ERROR_SIZE];
	struct loop_timer refusal;       /* reports a request that was never sent */
	struct loop_timer pause;         /* before the next try */
	int64_t timeout_ms, deadline_ms; /* the deadline is 0 if there is to be one try */
	int failures;
	transport_done *done;
	void *arg;
};

struct curl_watch {
	struct transport *transport;
	struct loop_watch watch;
};

const char *transport_header(const struct transport_reply *reply, const char *name)
{
	struct curl_header *header;

	if (curl_easy_header(reply->transfer->easy, name, 0, CURLH_HEADER, -1, &header) !=
	    CURLHE_OK)
		return NULL;
	return header->value;
}

static void read_retry_advice(struct transfer *transfer, struct transport_reply *reply)
{
	const char *should = transport_header(reply, "x-should-retry");
	curl_off_t seconds = 0;

	reply->should_retry = text_is(should, "true") - text_is(should, "false");
	const char *ms = transport_header(reply, "retry-after-ms");
	if (ms && text_to_int(ms, 0, INT32_MAX, &reply->retry_after_ms, ERROR_IGNORED) == 0)
		return;
	curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &seconds);
	if (seconds > 0)
		reply->retry_after_ms = (seconds < INT32_MAX ? seconds : INT32_MAX) * 1000;
}

/* How long to wait before the next try, or -1 for none. A 429 is no failure of the server's. */
static int64_t pause_ms(struct transfer *transfer, const struct transport_reply *reply)
{
	bool failed = reply->status == 0 ? !reply->permanent : reply->status >= 500;
	int tries = transfer->failures + 1;

	if (failed)
		transfer->failures++;
	else if (reply->status != 429)
		return -1;
	else if (tries == backoff.max_tries)
		tries--;
	return backoff_pause(&backoff, tries, reply->retry_after_ms,
			     transfer->deadline_ms - clock_steady_ms());
}

static void finish(struct transfer *transfer, CURLcode code)
{
	struct transport_reply reply = { .body = &transfer->body, .transfer = transfer };
	long status = 0;

	if (code == CURLE_OK) {
		curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
		reply.status = (int)status;
		read_retry_advice(transfer, &reply);
	} else {
		reply.failure = code == CURLE_WRITE_ERROR ? "the reply is too large"
				: transfer->failure[0]    ? transfer->failure
							  : curl_easy_strerror(code);
		reply.permanent = code == CURLE_PEER_FAILED_VERIFICATION ||
				  code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT ||
				  code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WRITE_ERROR ||
				  code == CURLE_BAD_FUNCTION_ARGUMENT;
	}
	/* The connection is free again before done() starts the next transfer. */
	curl_multi_remove_handle(transfer->transport->multi, transfer->easy);
	int64_t pause = transfer->deadline_ms ? pause_ms(transfer, &reply) : -1;
	if (pause >= 0) {
		loop_start_timer(transfer->transport->loop, &transfer->pause, pause);
		return;
	}
	transfer->done(transfer->arg, &reply);
	transport_cancel(transfer);
}

static void advance(struct transport *transport, curl_socket_t fd, int events)
{
	CURLMsg *message;
	int count;

	curl_multi_socket_action(transport->multi, fd, events, &count);
	while ((message = curl_multi_info_read(transport->multi, &count))) {
		char *transfer;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		finish((struct transfer *)transfer, message->data.result);
	}
}

static void on_ready(void *arg)
{
	struct curl_watch *socket = arg;
	uint32_t events = socket->watch.events;

	advance(socket->transport, socket->watch.fd,
		(events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
			(events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
			(events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static void on_timer(void *transport)
{
	advance(transport, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *arg, void *assigned)
{
	struct transport *transport = arg;
	struct curl_watch *socket = assigned;

	(void)easy;
	if (what == CURL_POLL_REMOVE) {
		if (socket)
			loop_unwatch(transport->loop, &socket->watch);
		free(socket);
		return 0;
	}
	if (!socket) {
		socket = mem_alloc(sizeof(*socket));
		*socket = (struct curl_watch){ transport, { fd, on_ready, .arg = socket } };
		curl_multi_assign(transport->multi, fd, socket);
	}
	/* Failing here would end every transfer; unwatched, this one runs into its time-out. */
	if (loop_watch(transport->loop, &socket->watch,
		       (what & CURL_POLL_IN ? EPOLLIN : 0U) |
			       (what & CURL_POLL_OUT ? EPOLLOUT : 0U),
		       ERROR_IGNORED) < 0)
		loop_unwatch(transport->loop, &socket->watch);
	return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *arg)
{
	struct transport *transport = arg;

	(void)multi;
	if (delay_ms < 0)
		loop_stop_timer(transport->loop, &transport->timer);
	else
		loop_start_timer(transport->loop, &transport->timer, delay_ms);
	return 0;
}

static void set_up(struct transport *transport)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);

	transport->timer = (struct loop_timer){ .fire = on_timer, .arg = transport };
	transport->multi = mem_checked(curl_multi_init());
	curl_multi_setopt(transport->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(transport->multi, CURLMOPT_SOCKETDATA, transport);
	curl_multi_setopt(transport->multi, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(transport->multi, CURLMOPT_TIMERDATA, transport);
	curl_multi_setopt(transport->multi, CURLMOPT_MAX_HOST_CONNECTIONS,
			  transport->max_connections);
	curl_multi_setopt(transport->multi, CURLMOPT_MAXCONNECTS, transport->max_connections);
}

void transport_release(struct transport *transport)
{
	if (transport->multi)
		curl_multi_cleanup(transport->multi);
	loop_stop_timer(transport->loop, &transport->timer);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *arg)
{
	struct transfer *transfer = arg;

	if (transfer->body.len + size * count > transfer->max_bytes)
		return 0;
	buf_add(&transfer->body, bytes, size * count);
	return size * count;
}

static bool add_headers(struct transfer *transfer, const struct strlist *headers)
{
	struct curl_slist **list = &transfer->headers;

	*list = mem_checked(curl_slist_append(NULL, "Content-Type: application/json"));
	*list = mem_checked(curl_slist_append(*list, "Expect:"));
	for (size_t i = 0; headers && i < headers->count; i++) {
		if (strpbrk(headers->items[i], "\r\n"))
			return false;
		*list = mem_checked(curl_slist_append(*list, headers->items[i]));
	}
	return true;
}

/* A file that was named or replaced after this process was confined is the monitor's to open. */
static void set_ca_file(CURL *easy, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct buf pem = BUF_INIT;

	curl_easy_setopt(easy, CURLOPT_CAINFO, path);
	if (fd >= 0)
		close(fd);
	else if (buf_read_file(&pem, path, CA_FILE_MAX_BYTES, ERROR_IGNORED) == 0)
		curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB,
				 (&(struct curl_blob){ pem.data, pem.len, CURL_BLOB_COPY }));
	buf_release(&pem);
}

static bool is_loopback(const char *url)
{
	CURLU *parts = mem_checked(curl_url());
	struct in_addr address;
	char *host = NULL;
	bool loopback = false;

	if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
	    curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK)
		loopback =
			strcasecmp(host, "localhost") == 0 || text_is(host, "[::1]") ||
			(inet_pton(AF_INET, host, &address) && ntohl(address.s_addr) >> 24 == 127);
	curl_free(host);
	curl_url_cleanup(parts);
	return loopback;
}

static void set_options(struct transfer *transfer, const struct transport_request *request)
{
	CURL *easy = transfer->easy;

	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "approvd/" APPROVD_VERSION);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_bytes);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->failure);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* never wait for a name look-up to end */
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)text_starts(request->url, "https:"));
	/* With a folder as well as the bundle, the bundle is parsed again for each connection. */
	curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	if (request->ca_file)
		set_ca_file(easy, request->ca_file);
	if (request->proxy || is_loopback(request->url))
		curl_easy_setopt(easy, CURLOPT_PROXY, request->proxy ? request->proxy : "");
	if (request->body) {
		buf_add(&transfer->sent, buf_text(request->body), request->body->len);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_text(&transfer->sent));
	}
}

static void refuse(void *transfer)
{
	finish(transfer, CURLE_BAD_FUNCTION_ARGUMENT);
}

static void try_once(void *arg)
{
	struct transfer *transfer = arg;
	int64_t timeout_ms = transfer->timeout_ms;

	if (transfer->deadline_ms)
		timeout_ms = MAX(1, MIN(timeout_ms, transfer->deadline_ms - clock_steady_ms()));
	curl_easy_setopt(transfer->easy, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
	buf_release(&transfer->body);
	if (curl_multi_add_handle(transfer->transport->multi, transfer->easy) != CURLM_OK)
		loop_start_timer(transfer->transport->loop, &transfer->refusal, 0);
}

struct transfer *transport_start(struct transport *transport,
				 const struct transport_request *request, transport_done *done,
				 void *arg)
{
	struct transfer *transfer = mem_alloc(sizeof(*transfer));

	if (!transport->multi)
		set_up(transport);
	*transfer = (struct transfer){
		.transport = transport,
		.easy = mem_checked(curl_easy_init()),
		.max_bytes = request->max_reply_bytes ? request->max_reply_bytes
						      : TRANSPORT_REPLY_MAX_BYTES,
		.refusal = { .fire = refuse, .arg = transfer },
		.pause = { .fire = try_once, .arg = transfer },
		.timeout_ms = request->timeout_ms,
		.deadline_ms =
			request->retry_for_ms ? clock_steady_ms() + request->retry_for_ms : 0,
		.done = done,
		.arg = arg,
	};
	transport->under_way++;
	if (add_headers(transfer, request->headers)) {
		set_options(transfer, request);
		try_once(transfer);
	} else {
		text_copy(transfer->failure, CURL_ERROR_SIZE, "a key or header holds a line break");
		loop_start_timer(transport->loop, &transfer->refusal, 0);
	}
	return transfer;
}

void transport_cancel(struct transfer *transfer)
{
	if (!transfer)
		return;
	transfer->transport->under_way--;
	loop_stop_timer(transfer->transport->loop, &transfer->refusal);
	loop_stop_timer(transfer->transport->loop, &transfer->pause);
	curl_multi_remove_handle(transfer->transport->multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	buf_release(&transfer->sent);
	buf_release(&transfer->body);
	free(transfer);
}

int transport_check_url(const char *url, bool allow_plain_http, struct error *err)
{
	if (strncasecmp(url, "https://", strlen("https://")) == 0)
		return 0;
	if (strncasecmp(url, "http://", strlen("http://")) != 0)
		return error_set(err, "the URL must start with https:// or http://");
	if (!allow_plain_http && !is_loopback(url))
		return error_set(err,
				 "plain HTTP beyond this machine is refused; use https, or set "
				 "allow_plain_http = true");
	return 0;
}

void transport_add_query(struct buf *url, const char *name, const char *value)
{
	char *safe_name = mem_checked(curl_easy_escape(NULL, name, 0));
	char *safe_value = mem_checked(curl_easy_escape(NULL, value, 0));

	buf_printf(url, "%c%s=%s", strchr(buf_text(url), '?') ? '&' : '?', safe_name, safe_value);
	curl_free(safe_name);
	curl_free(safe_value);
}
