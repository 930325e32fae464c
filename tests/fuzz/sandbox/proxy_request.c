/* A request on an opened connection reads the same after its decoys have been swapped. */
#include "sandbox/proxy/request_kind.h"
#include "sandbox/proxy/swap.h"
#include "tests/fuzz/target.h"

static void hold(bool property)
{
	if (!property)
		abort();
}

static void check_swap(struct http_request *request)
{
	static const struct swap swap = { "decoy", "real-value", "me" };
	struct http_request again = { .scheme_port = HTTPS_PORT };
	struct buf out = BUF_INIT;
	struct echo echo = { 0 };
	struct error err;
	bool found = swap_finds(&request->headers, swap.decoy);

	hold(swap_headers(&request->headers, &swap, 1, &echo, &err) == 0);
	hold(!found || swap_finds(&request->headers, swap.real));
	request->destination = (struct host_port){ "a.example", HTTPS_PORT };
	http_add_request(&out, request, NULL);
	hold(http_parse_request(&again, out.data, out.len, &err) == (ssize_t)out.len);
	hold(again.headers.count == request->headers.count &&
	     again.body.state == request->body.state && again.body.left == request->body.left);
	http_request_release(&again);
	echo_release(&echo);
	buf_release(&out);
}

/* What follows a query is never passed over. */
static void check_graphql(const char *bytes, size_t len)
{
	char *document = mem_strndup(bytes, len), *longer = mem_printf("%s\nmutation{a}", document);

	hold(!graphql_is_query(document) || !graphql_is_query(longer));
	free(document);
	free(longer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct http_request request = { .scheme_port = HTTPS_PORT };
	struct buf content = BUF_INIT;
	const char *bytes = (const char *)data;
	ssize_t used = size ? http_parse_request(&request, bytes, size, ERROR_IGNORED) : 0;

	if (used > 0) {
		check_swap(&request);
		if (http_body_take(&request.body, bytes + used, size - (size_t)used, &content) >= 0)
			hold(request_kind_of(&request, &content) != REQUEST_READ ||
			     text_list_has("GET HEAD OPTIONS POST", request.method));
	}
	if (size)
		check_graphql(bytes, size);
	http_request_release(&request);
	buf_release(&content);
	return 0;
}
