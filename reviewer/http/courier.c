#include "reviewer/http/courier.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"

#include <sys/queue.h>

enum { MAX_CONNECTIONS = 256, MAX_FAILURES = 6, FIRST_PAUSE_MS = 50 };

struct courier {
	struct loop *loop;
	struct transport *transport; /* made at first need: most servers send nothing */
	LIST_HEAD(, errand) errands;
	size_t count;
};

struct errand {
	struct courier *courier;
	LIST_ENTRY(errand) link;
	char *url;
	char *ca_file;
	struct strlist headers;
	struct buf body;
	bool post;
	int64_t timeout_ms;
	int64_t deadline_ms;
	size_t max_reply_bytes;
	int failures;
	struct transfer *transfer;
	struct loop_timer pause;
	void (*done)(void *arg, const struct transport_reply *reply);
	void *arg;
};

struct courier *courier_new(struct loop *loop)
{
	struct courier *courier = mem_alloc(sizeof(*courier));

	courier->loop = loop;
	return courier;
}

void courier_free(struct courier *courier)
{
	if (!courier)
		return;
	for (struct errand *errand = LIST_FIRST(&courier->errands), *next; errand; errand = next) {
		next = LIST_NEXT(errand, link);
		courier_cancel(errand);
	}
	transport_free(courier->transport);
	free(courier);
}

size_t courier_busy(const struct courier *courier)
{
	return courier->count;
}

void courier_cancel(struct errand *errand)
{
	transport_cancel(errand->transfer);
	loop_stop_timer(errand->courier->loop, &errand->pause);
	LIST_REMOVE(errand, link);
	errand->courier->count--;
	free(errand->url);
	free(errand->ca_file);
	strlist_release(&errand->headers);
	buf_release(&errand->body);
	free(errand);
}

/* How long to wait before the next try, or -1 for none. A 429 is no failure of the server's. */
static int64_t pause_ms(struct errand *errand, const struct transport_reply *reply)
{
	bool failed = reply->status == 0 ? !reply->hopeless : reply->status >= 500;
	int64_t pause = (int64_t)FIRST_PAUSE_MS << errand->failures;

	if (failed ? ++errand->failures >= MAX_FAILURES : reply->status != 429)
		return -1;
	if (pause < reply->retry_after_ms)
		pause = reply->retry_after_ms;
	pause += arc4random_uniform((uint32_t)(pause / 2 + 1));
	return clock_steady_ms() + pause < errand->deadline_ms ? pause : -1;
}

static void on_reply(void *arg, const struct transport_reply *reply)
{
	struct errand *errand = arg;
	int64_t pause = pause_ms(errand, reply);

	errand->transfer = NULL;
	if (pause >= 0) {
		loop_start_timer(errand->courier->loop, &errand->pause, pause);
		return;
	}
	errand->done(errand->arg, reply);
	courier_cancel(errand);
}

static void try_once(void *arg)
{
	struct errand *errand = arg;
	int64_t left = errand->deadline_ms - clock_steady_ms();
	struct transport_request request = {
		.url = errand->url,
		.headers = &errand->headers,
		.body = errand->post ? &errand->body : NULL,
		.ca_file = errand->ca_file,
		.timeout_ms = errand->timeout_ms,
		.max_reply_bytes = errand->max_reply_bytes,
	};

	if (left < request.timeout_ms)
		request.timeout_ms = left > 0 ? left : 1;
	errand->transfer = transport_start(errand->courier->transport, &request, on_reply, errand);
}

struct errand *courier_send(struct courier *courier, const struct transport_request *request,
			    int64_t patience_ms,
			    void (*done)(void *arg, const struct transport_reply *reply), void *arg)
{
	struct errand *errand = mem_alloc(sizeof(*errand));

	if (!courier->transport)
		courier->transport = transport_new(courier->loop, MAX_CONNECTIONS);
	*errand = (struct errand){
		.courier = courier,
		.url = mem_strdup(request->url),
		.ca_file = request->ca_file ? mem_strdup(request->ca_file) : NULL,
		.post = request->body != NULL,
		.timeout_ms = request->timeout_ms,
		.max_reply_bytes = request->max_reply_bytes,
		.deadline_ms = clock_steady_ms() + patience_ms,
		.pause = { .fire = try_once, .arg = errand },
		.done = done,
		.arg = arg,
	};
	strlist_add_all(&errand->headers, request->headers->items);
	if (request->body)
		buf_add(&errand->body, buf_text(request->body), request->body->len);
	LIST_INSERT_HEAD(&courier->errands, errand, link);
	courier->count++;
	try_once(errand);
	return errand;
}

int courier_check_url(const char *url, bool allow_plain_http, struct error *err)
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
