/* What the proxy makes of a request on an opened connection: its kind, and its decoys. */
#include "sandbox/proxy/request_kind.h"
#include "sandbox/proxy/swap.h"
#include "tests/unit/unit.h"

#define JSON "Content-Type: application/json; charset=UTF-8\r\n"
#define UPLOAD_PACK "Content-Type: application/x-git-upload-pack-request\r\n"
#define QUERY "{\"query\":\"{a}\""

struct sample {
	const char *start, *headers, *body;
};

static enum request_kind kind_of(struct sample sample)
{
	struct http_request request = { .scheme_port = HTTPS_PORT };
	struct buf text = BUF_INIT, content = BUF_INIT;
	const char *body = sample.body ? sample.body : "";
	struct error err;

	buf_printf(&text, "%s HTTP/1.1\r\n%sContent-Length: %zu\r\n\r\n%s", sample.start,
		   sample.headers ? sample.headers : "", strlen(body), body);
	ssize_t used = http_parse_request(&request, text.data, text.len, &err);
	assert_true(used > 0);
	size_t len = text.len - (size_t)used, wanted = request_kind_body_bytes(&request);
	assert_true(http_body_take(&request.body, text.data + used, len < wanted ? len : wanted,
				   &content) >= 0);
	enum request_kind kind = request_kind_of(&request, &content);
	http_request_release(&request);
	buf_release(&text);
	buf_release(&content);
	return kind;
}

static void check_kinds(const struct sample *samples, size_t count, enum request_kind kind)
{
	for (size_t i = 0; i < count; i++)
		if (kind_of(samples[i]) != kind)
			fail_msg("row %zu: %s", i, samples[i].start);
}

static void these_requests_read(void **state)
{
	static const struct sample samples[] = {
		{ "GET /a?payment_method=card&query=mutation+testing", NULL, NULL },
		{ "HEAD /", NULL, NULL },
		{ "OPTIONS *", "Access-Control-Request-Method: PUT\r\n", NULL },
		{ "GET /graphql?query=query+Q%7Ba%7D&variables=%7B%7D", NULL, NULL },
		{ "POST /My%20Project/r.git/git-upload-pack", UPLOAD_PACK, "0000" },
		{ "POST /-/npm/v1/security/advisories/bulk", JSON, "{}" },
		{ "POST /npm/-/npm/v1/security/audits/quick", JSON "Content-Encoding: gzip\r\n",
		  "x" },
		{ "POST /graphql", JSON, QUERY ",\"variables\":{\"a\":\"mutation {\"}}" },
		{ "POST /api/graphql", "Content-Type: application/graphql\r\n", "{a}" },
	};

	(void)state;
	check_kinds(samples, COUNT_OF(samples), REQUEST_READ);
}

static void these_requests_write(void **state)
{
	static const struct sample samples[] = {
		{ "DELETE /a", NULL, NULL },
		{ "get /a", NULL, NULL },
		{ "GET /a", NULL, "_method=DELETE" },
		{ "GET /a", "Upgrade: WebSocket\r\n", NULL },
		{ "GET /a", "X-HTTP-Method-Override: DELETE\r\n", NULL },
		{ "GET /a", "x_http_method: PUT\r\n", NULL },
		{ "GET /a?b=1&%5Fmethod=x", NULL, NULL },
		{ "GET /a?b;$httpMethod=x", NULL, NULL },
		{ "GET /a?method=Delete", NULL, NULL },
		{ "GET /graphql?query=mutation%7Ba%7D", NULL, NULL },
		{ "GET /v1/api?query=mutation+M+%7Ba%7D", NULL, NULL },
		{ "GET /GraphQL?query=%7Ba%7D&query=mutation%7Ba%7D", NULL, NULL },
		{ "GET /graphql?extensions=stored", NULL, NULL },
		{ "POST /r.git/git-receive-pack", UPLOAD_PACK, "0000" },
		{ "POST /files/git-upload-pack", JSON, "{}" },
		{ "POST /r.git/git-receive-pack?/git-upload-pack", UPLOAD_PACK, "0000" },
		{ "POST /issues;/-/npm/v1/security/audits", JSON, "{}" },
		{ "POST /issues%23/-/npm/v1/security/audits", JSON, "{}" },
		{ "PUT /graphql", JSON, QUERY "}" },
		{ "POST /issues", JSON, QUERY "}" },
		{ "POST /graphql?query=mutation%7Ba%7D", JSON, QUERY "}" },
		{ "POST /graphql", "Content-Type: application/x-www-form-urlencoded\r\n",
		  QUERY "}" },
		{ "POST /graphql", "Content-Type: application/json; charset=utf-7\r\n", QUERY "}" },
		{ "POST /graphql", JSON JSON, QUERY "}" },
		{ "POST /graphql", JSON "Content-Encoding: br\r\n", QUERY "}" },
		{ "POST /graphql", JSON "X-Original-URL: /issues\r\n", QUERY "}" },
		{ "POST /graphql", JSON, "[" QUERY "}]" },
		{ "POST /graphql", JSON, QUERY "}{}" },
		{ "POST /graphql", JSON, QUERY ",\"quer\\u0079\":\"{b}\"}" },
		{ "POST /graphql", JSON, QUERY ",\"Query\":\"mutation{a}\"}" },
		{ "POST /graphql", JSON, QUERY ",\"extensions\":{\"persistedQuery\":{}}}" },
		{ "POST /graphql", JSON, "{\"query\":\"{a}\\u0000mutation{a}\"}" },
	};

	(void)state;
	check_kinds(samples, COUNT_OF(samples), REQUEST_WRITE);
}

static void a_query_past_a_limit_is_a_write(void **state)
{
	(void)state;
	for (int extra = 0; extra < 2; extra++) {
		char *body = mem_printf("%-*s", GRAPHQL_MAX_BYTES + extra, QUERY "}");
		size_t depth = GRAPHQL_MAX_DEPTH + (size_t)extra;

		assert_int_equal(kind_of((struct sample){ "POST /graphql", JSON, body }),
				 extra ? REQUEST_WRITE : REQUEST_READ);
		memset(body, '{', depth);
		memset(body + depth, '}', depth);
		body[2 * depth] = '\0';
		assert_int_equal(graphql_is_query(body), !extra);
		free(body);
	}
}

static void a_document_is_a_query_only_beyond_doubt(void **state)
{
	static const char *const queries[] = {
		"{ mutation }",
		("# mutation {\r\nquery Q($a: [T!] = [{b: -1.5e3}]) @live { a(b: \"} mutation "
		 "{\\\"\") }"),
		"fragment F on T { a }\nquery { ...F b(c: \"\"\" } mutation { \"\"\", d: \"\") }",
	};
	static const char *const others[] = {
		"",
		"mutation { a }",
		"subscription { a }",
		"query A { a } mutation B { b }",
		"query A { a } query B { b }",
		"query A mutation B { b }",
		"fragment F on T { a }",
		"type T { a: B } { a }",
		"{ a",
		"{ a ) }",
		"{ a } }",
		"{ a(b: \"\n\") }",
		"{ a } #\rmutation { a }",
		"{ a } #\xe2\x80\xa8mutation { a }",
		"{ a(b: \"\"\" \\\"\"\") } mutation { a(b: \"\"\") }",
		"{ a(b: \"\\u0022) } mutation { a(b: \\u0022\") }",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(queries); i++)
		if (!graphql_is_query(queries[i]))
			fail_msg("%s", queries[i]);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (graphql_is_query(others[i]))
			fail_msg("%s", others[i]);
}

static void decoys_are_swapped_in_values_and_in_logins(void **state)
{
	static const struct swap swaps[] = { { "decoy-1", "real decoy-2", NULL },
					     { "decoy-2", "second", "me" },
					     { "12345678", "1", NULL } };
	static const char *const lines[][2] = {
		{ "Cookie: a=decoy-1; b=decoy-2", "Cookie: a=real decoy-2; b=second" },
		/* x:decoy-2 becomes me:second, and decoy-2:x becomes second:x. */
		{ "Authorization: basic eDpkZWNveS0y", "Authorization: Basic bWU6c2Vjb25k" },
		{ "Authorization: Basic ZGVjb3ktMjp4", "Authorization: Basic c2Vjb25kOng=" },
		{ "Authorization: Basic eDp5", NULL },
		{ "decoy-2: x", NULL },
		{ "Content-Length: 12345678", NULL },
	};
	struct error err;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		struct strlist headers = STRLIST_INIT;
		struct echo echo = { 0 };

		strlist_add(&headers, lines[i][0]);
		assert_int_equal(swap_finds(&headers, "decoy-2") ||
					 swap_finds(&headers, "12345678"),
				 lines[i][1] != NULL);
		assert_int_equal(swap_headers(&headers, swaps, COUNT_OF(swaps), &echo, &err), 0);
		assert_string_equal(headers.items[0], lines[i][lines[i][1] != NULL]);
		strlist_release(&headers);
		echo_release(&echo);
	}
}

static void a_value_with_a_line_break_is_not_sent(void **state)
{
	struct strlist headers = STRLIST_INIT;
	struct echo echo = { 0 };
	struct error err;

	(void)state;
	strlist_add(&headers, "A: decoy");
	assert_int_equal(
		swap_headers(&headers, &(struct swap){ "decoy", "a\nB: c", NULL }, 1, &echo, &err),
		-1);
	strlist_release(&headers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(these_requests_read),
		cmocka_unit_test(these_requests_write),
		cmocka_unit_test(a_query_past_a_limit_is_a_write),
		cmocka_unit_test(a_document_is_a_query_only_beyond_doubt),
		cmocka_unit_test(decoys_are_swapped_in_values_and_in_logins),
		cmocka_unit_test(a_value_with_a_line_break_is_not_sent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
