#include "reviewer/http/http_retry.h"

#include "policy/base/backoff.h"

#include <sys/queue.h>

static const struct backoff backoff = {
	.max_tries = 6, .first_ms = 50, .jitter_percent = 50, .jitters_retry_after = true
};

struct http_retry_request {
	struct http_retry *retry;
	LIST_ENTRY(http_retry_request) link;
	struct transport_request request; /* owns its strings, and points to the next two */
	struct strlist headers;
	struct buf body;
	int64_t deadline_ms;
	int failures;
	struct transfer *transfer;
	struct loop_timer pause;
	void (*done)(void *arg, const struct transport_reply *reply);
	void *arg;
};

void http_retry_release(struct http_retry *retry)
{
	for (struct http_retry_request *pending = LIST_FIRST(&retry->requests), *next; pending;
	     pending = next) {
		next = LIST_NEXT(pending, link);
		http_retry_cancel(pending);
	}
	transport_release(&retry->transport);
}

void http_retry_cancel(struct http_retry_request *pending)
{
	transport_cancel(pending->transfer);
	loop_stop_timer(pending->retry->transport.loop, &pending->pause);
	LIST_REMOVE(pending, link);
	pending->retry->count--;
	free((char *)pending->request.url);
	free((char *)pending->request.ca_file);
	strlist_release(&pending->headers);
	buf_release(&pending->body);
	free(pending);
}

/* How long to wait before the next try, or -1 for none. A 429 is no failure of the server's. */
static int64_t pause_ms(struct http_retry_request *pending, const struct transport_reply *reply)
{
	bool failed = reply->status == 0 ? !reply->permanent : reply->status >= 500;
	int tries = pending->failures + 1;

	if (failed)
		pending->failures++;
	else if (reply->status != 429)
		return -1;
	else if (tries == backoff.max_tries)
		tries--;
	return backoff_pause(&backoff, tries, reply->retry_after_ms,
			     pending->deadline_ms - clock_steady_ms());
}

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct http_retry_request *pending = arg;
	int64_t pause = pause_ms(pending, reply);

	pending->transfer = NULL;
	if (pause >= 0) {
		loop_start_timer(pending->retry->transport.loop, &pending->pause, pause);
		return;
	}
	pending->done(pending->arg, reply);
	http_retry_cancel(pending);
}

static void try_once(void *arg)
{
	struct http_retry_request *pending = arg;
	int64_t left = pending->deadline_ms - clock_steady_ms();
	struct transport_request request = pending->request;

	if (left < request.timeout_ms)
		request.timeout_ms = left > 0 ? left : 1;
	pending->transfer =
		transport_start(&pending->retry->transport, &request, on_reply, pending);
}

struct http_retry_request *
http_retry_send(struct http_retry *retry, const struct transport_request *request, int64_t total_ms,
		void (*done)(void *arg, const struct transport_reply *reply), void *arg)
{
	struct http_retry_request *pending = mem_alloc(sizeof(*pending));

	*pending = (struct http_retry_request){
		.retry = retry,
		.request = { .url = mem_strdup(request->url),
			     .headers = &pending->headers,
			     .body = request->body ? &pending->body : NULL,
			     .ca_file = request->ca_file ? mem_strdup(request->ca_file) : NULL,
			     .timeout_ms = request->timeout_ms,
			     .max_reply_bytes = request->max_reply_bytes },
		.deadline_ms = clock_steady_ms() + total_ms,
		.pause = { .fire = try_once, .arg = pending },
		.done = done,
		.arg = arg,
	};
	strlist_add_all(&pending->headers, request->headers->items);
	if (request->body)
		buf_add(&pending->body, buf_text(request->body), request->body->len);
	LIST_INSERT_HEAD(&retry->requests, pending, link);
	retry->count++;
	try_once(pending);
	return pending;
}

int http_retry_check_url(const char *url, bool allow_plain_http, struct error *err)
{
	if (strncasecmp(url, "https://", strlen("https://")) == 0)
		return 0;
	if (strncasecmp(url, "http://", strlen("http://")) != 0)
		return error_set(err, "the URL must start with https:// or http://");
	if (!allow_plain_http && !transport_is_loopback(url))
		return error_set(err,
				 "plain HTTP beyond this machine is refused; use https, or set "
				 "allow_plain_http = true");
	return 0;
}
