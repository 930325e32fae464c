/* Whatever is accepted must read the same when the next proxy gets what this one sends on. */
#include "sandbox/proxy/http.h"
#include "sandbox/proxy/socks.h"
#include "tests/fuzz/target.h"

static void hold(bool property)
{
	if (!property)
		abort();
}

static bool same_destination(const struct host_port *a, const struct host_port *b)
{
	return strcmp(a->host, b->host) == 0 && a->port == b->port;
}

static void check_body(struct http_body body, const char *bytes, size_t len)
{
	struct http_body slow = body;
	struct buf content = BUF_INIT, pieces = BUF_INIT;
	ssize_t whole = http_body_take(&body, bytes, len, &content), total = 0, step = 0;

	for (size_t i = 0; i < len && step >= 0; i++)
		total += step = http_body_take(&slow, bytes + i, 1, &pieces);
	hold(whole == (step < 0 ? -1 : total));
	hold(whole < 0 || (content.len == pieces.len &&
			   memcmp(buf_text(&content), buf_text(&pieces), content.len) == 0));
	buf_release(&content);
	buf_release(&pieces);
}

static void check_request(const char *bytes, size_t len)
{
	struct http_request request = { 0 }, again = { 0 };
	struct buf out = BUF_INIT;
	struct error err;
	ssize_t used = http_parse_request(&request, bytes, len, &err);

	if (used > 0 && !request.tunnel) {
		http_add_request(&out, &request, "");
		hold(http_parse_request(&again, out.data, out.len, &err) == (ssize_t)out.len);
		hold(same_destination(&request.destination, &again.destination));
		hold(request.body.state == again.body.state &&
		     request.body.left == again.body.left);
		check_body(request.body, bytes + used, len - (size_t)used);
	}
	http_request_release(&request);
	http_request_release(&again);
	buf_release(&out);
}

static void check_socks(const char *bytes, size_t len)
{
	struct socks_message message, again;
	struct buf out = BUF_INIT;
	struct error err;
	uint8_t method;

	hold(socks_parse_greeting(&method, bytes, len, &err) <= (ssize_t)len);
	if (socks_parse_message(&message, bytes, len, &err) <= 0)
		return;
	socks_add_message(&out, &message);
	hold(socks_parse_message(&again, out.data, out.len, &err) == (ssize_t)out.len);
	hold(same_destination(&message.destination, &again.destination));
	buf_release(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	check_request((const char *)data, size);
	check_socks((const char *)data, size);
	return 0;
}
