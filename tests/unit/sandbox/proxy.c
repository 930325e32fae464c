#include "sandbox/proxy/proxy.h"
#include "sandbox/connector/connector.h"
#include "sandbox/connector/tcp_connect.h"
#include "sandbox/proxy/proxy_protocol.h"
#include "tests/unit/unit.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>

#define POST "POST http://a.example/ HTTP/1.1\r\n"

static struct host_port destination_of(const char *text)
{
	struct host_port destination;
	struct error err;

	assert_int_equal(host_port_parse(&destination, text, strlen(text), 80, &err), 0);
	return destination;
}

static void private_addresses_are_known_in_every_spelling(void **state)
{
	static const char *const closed[] = {
		"127.9.9.9",
		"0",
		"10.0.0.1",
		"172.31.255.255",
		"192.168.0.1",
		"169.254.0.1",
		"100.64.0.1",
		"224.0.0.1",
		"255.255.255.255",
		"0177.1",
		"[::]",
		"[::1]",
		"[::ffff:10.0.0.1]",
		"[64:ff9b::a00:1]",
		"[2002:a00:1::]",
		"[fd00::1]",
		"[fe80::1]",
		"[ff02::1]",
		"LOCALHOST.",
		"a.localhost",
	};
	static const char *const open[] = { "172.32.0.1",           "100.128.0.1",
					    "198.51.100.7",         "[2001:db8::1]",
					    "[64:ff9b::c633:6407]", "localhost.example" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(closed) + COUNT_OF(open); i++) {
		const char *text = i < COUNT_OF(closed) ? closed[i] : open[i - COUNT_OF(closed)];
		struct host_port destination = destination_of(text);

		if (ip_host_is_private(&destination) != (i < COUNT_OF(closed)))
			fail_msg("%s", text);
	}
}

static void a_request_is_passed_on_for_the_host_that_was_judged(void **state)
{
	const char *text =
		"GET http://A.example:81?q HTTP/1.1\nHost: b.example\nProxy-Authorization: x\n"
		"Connection: keep-alive\nAccept: */*\n\nnext";
	struct http_request request = { 0 };
	struct buf out = BUF_INIT;
	struct error err;

	(void)state;
	assert_int_equal(http_parse_request(&request, text, strlen(text) - 5, &err), 0);
	assert_int_equal(http_parse_request(&request, text, strlen(text), &err), strlen(text) - 4);
	request.last = true;
	http_add_request(&out, &request, NULL);
	assert_string_equal(out.data, "GET /?q HTTP/1.1\r\nHost: a.example:81\r\nAccept: "
				      "*/*\r\nConnection: close\r\n\r\n");
	http_request_release(&request);
	buf_release(&out);
}

static void ambiguous_requests_are_refused(void **state)
{
	static const char *const cases[] = {
		"\r\n\r\n",
		"GET / HTTP/1.1\r\n\r\n",
		"GET https://a.example/ HTTP/1.1\r\n\r\n",
		"GET http://a.example@b.example/ HTTP/1.1\r\n\r\n",
		"GET http://a.example/ x HTTP/1.1\r\n\r\n",
		"GET http://a.example/ HTTP/2.0\r\n\r\n",
		"TRACE http://a.example/ HTTP/1.1\r\n\r\n",
		"CONNECT a.example HTTP/1.1\r\n\r\n",
		"CONNECT a.example:0 HTTP/1.1\r\n\r\n",
		POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
		POST "Content-Length: 1\r\ncontent-length: 1\r\n\r\n",
		POST "Content-Length: +1\r\n\r\n",
		POST "Content-Length : 1\r\n\r\n",
		POST "Content-Length: \r\n\r\n",
		POST "Transfer-Encoding: gzip, chunked\r\n\r\n",
		POST "A: b\r\n folded\r\n\r\n",
		POST "A: b\rC: d\r\n\r\n",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct http_request request = { 0 };
		struct error err;

		if (http_parse_request(&request, cases[i], strlen(cases[i]), &err) != -1)
			fail_msg("accepted: %s", cases[i]);
		http_request_release(&request);
	}
}

static void a_chunked_body_ends_where_it_says(void **state)
{
	static const char *const faulty[] = { "x",      "1\na", "1\r\nab",
					      "1;a\nb", " 1",   "10000000000000000\r\n",
					      "0\r\n\n" };
	const char *text = "A;x=y\r\n0123456789\r\n0  \r\nT: v\r\n\r\nnext";
	struct http_body body = { BODY_SIZE_START, 0 };
	struct buf content = BUF_INIT;

	(void)state;
	assert_int_equal(http_body_take(&body, text, strlen(text), &content), strlen(text) - 4);
	assert_string_equal(content.data, "0123456789");
	assert_int_equal(body.state, BODY_DONE);
	for (size_t i = 0; i < COUNT_OF(faulty); i++)
		assert_int_equal(http_body_take(&(struct http_body){ BODY_SIZE_START, 0 },
						faulty[i], strlen(faulty[i]), &content),
				 -1);
	buf_release(&content);
}

static void no_proxy_names_what_is_reached_directly(void **state)
{
	static const char *const direct[] = { "a.example", "x.a.example", "b.example:81",
					      "10.1.2.3",  "[fd00::1]",   "localhost" };
	static const char *const chained[] = { "xa.example", "b.example:82", "11.0.0.1",
					       "[fe00::1]" };

	(void)state;
	setenv("https_proxy", "proxy.example:3128", 1);
	setenv("no_proxy", ".a.example, b.example:81,,10.0.0.0/8,fd00::/8", 1);
	for (size_t i = 0; i < COUNT_OF(direct) + COUNT_OF(chained); i++) {
		const char *text = i < COUNT_OF(direct) ? direct[i] : chained[i - COUNT_OF(direct)];
		struct proxy_request request = { destination_of(text), true };
		struct upstream_env env;

		upstream_env_init(&env);
		if (!destination_upstream(&env, &request)->variable != (i < COUNT_OF(direct)))
			fail_msg("%s", text);
		upstream_env_release(&env);
	}
}

static void a_login_is_decoded_and_an_ambiguous_one_is_unusable(void **state)
{
	static const char *const unusable[] = { "http://me:1/cret@a.example",
						"http://me:s#cret@a.example",
						"https://me:cret@a.example", "me:cret" };
	struct proxy_request request = { { "far.example", 443 }, true };
	struct upstream_env env;

	(void)state;
	setenv("https_proxy", "SOCKS5h://me:s%2F@%cret@a.example/", 1);
	upstream_env_init(&env);
	const struct upstream *upstream = destination_upstream(&env, &request);
	assert_string_equal(upstream->password.data, "s/@%cret");
	assert_true(upstream->kind == UPSTREAM_SOCKS && upstream->server.port == 1080);
	upstream_env_release(&env);
	for (size_t i = 0; i < COUNT_OF(unusable); i++) {
		setenv("https_proxy", unusable[i], 1);
		upstream_env_init(&env);
		upstream = destination_upstream(&env, &request);
		assert_true(upstream->variable && upstream->kind == UPSTREAM_NONE);
		upstream_env_release(&env);
	}
}

/* How many of eight calls are refused to a child. None of them could do anything if it were let. */
static int count_refused_calls(bool as_proxy)
{
	pid_t parent = getpid(), child = fork();
	struct error err;
	int status;

	if (child == 0) {
		int refused = 0;

		if (as_proxy &&
		    proxy_program.set_up(proxy_program.arg, &(struct message){ 0 }, &err) < 0)
			_exit(100);
		refused += open("/", O_RDONLY) < 0;
		refused += socket(AF_INET, SOCK_STREAM, 0) < 0;
		refused += connect(-1, NULL, 0) < 0 && errno == EPERM;
		refused += send(-1, "", 1, MSG_FASTOPEN) < 0 && errno == EPERM;
		refused += execl("", "", NULL) < 0 && errno == EPERM;
		refused += kill(parent, 0) < 0;
		refused += ptrace(PTRACE_CONT, parent, NULL, NULL) < 0 && errno == EPERM;
		_exit(refused + (prctl(PR_SET_PDEATHSIG, 0) < 0));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void the_proxy_has_no_file_socket_program_or_other_process(void **state)
{
	(void)state;
	assert_int_equal(count_refused_calls(false), 0);
	assert_int_equal(count_refused_calls(true), 8);
}

static void the_connector_takes_only_a_normalised_host_and_a_port(void **state)
{
	struct proxy_request bad[] = {
		{ { "A.example", 80 }, 0 }, { { "0x7f.1", 80 }, 0 },       { { "a/b", 80 }, 0 },
		{ { "", 80 }, 0 },          { { "a.example", 65536 }, 0 }, { { "a.example", 0 }, 0 },
		{ { "unterminated", 80 }, 0 },
	}, good = { { "a.example", 80 }, 1 }, taken;
	struct message message = { PROXY_REQUEST, .body = { (char *)&good, sizeof(good), 0 } };

	(void)state;
	assert_true(connector_take_request(&taken, &message));
	message.body.len--;
	assert_false(connector_take_request(&taken, &message));
	memset(bad[COUNT_OF(bad) - 1].destination.host, 'a', DOMAIN_SIZE);
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		message.body = (struct buf){ (char *)&bad[i], sizeof(good), 0 };
		assert_false(connector_take_request(&taken, &message));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(private_addresses_are_known_in_every_spelling),
		cmocka_unit_test(a_request_is_passed_on_for_the_host_that_was_judged),
		cmocka_unit_test(ambiguous_requests_are_refused),
		cmocka_unit_test(a_chunked_body_ends_where_it_says),
		cmocka_unit_test(no_proxy_names_what_is_reached_directly),
		cmocka_unit_test(a_login_is_decoded_and_an_ambiguous_one_is_unusable),
		cmocka_unit_test(the_proxy_has_no_file_socket_program_or_other_process),
		cmocka_unit_test(the_connector_takes_only_a_normalised_host_and_a_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
