#include "policy/base/url.h"

#include "policy/domain.h"
#include "tests/unit/unit.h"

static void any_text_survives_as_one_segment(void **state)
{
	static const char *const pieces[] = { "a", "/", "..", "%",    "%2F",
					      "?", "#", " ",  "\r\n", "安" };
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 500; round++) {
		struct buf text = BUF_INIT, encoded = BUF_INIT;
		char *decoded;

		for (int n = rand_r(&seed) % 8; n > 0; n--)
			buf_add_text(&text, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
		url_encode(&encoded, buf_text(&text));
		assert_null(strpbrk(buf_text(&encoded), "/.?# \r\n"));
		decoded = url_decode(buf_text(&encoded), encoded.len);
		assert_string_equal(decoded, buf_text(&text));
		free(decoded);
		buf_release(&text);
		buf_release(&encoded);
	}
}

static void a_broken_escape_a_nul_and_bad_utf8_are_refused(void **state)
{
	static const char *const bad[] = { "%", "a%2", "%g0", "%-1", "a%00b", "%ff", "%C0%AF" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_null(url_decode(bad[i], strlen(bad[i])));
	assert_null(url_decode("%41", 2));
}

static void a_website_is_the_host_that_a_browser_would_reach(void **state)
{
	static const char *const cases[][2] = {
		{ "HTTPS://A.example.", "a.example:443" },
		{ "http://a.example:0081?q", "a.example:81" },
		{ "http://a.example:1@x@b.example/", "b.example:80" },
		{ "http://a.example\\@b.example/", "a.example:80" },
		{ "http://a.example#@b.example/", "a.example:80" },
		{ "http://[2001:DB8::1]:8/http://b.example", "[2001:db8::1]:8" },
	};
	static const char *const bad[] = {
		"a.example",
		"ftp://a.example",
		"httpx://a.example",
		"/x?http://a.example",
		"http://",
		"http://a.example:",
		"http://a.example:0",
		"http://a.example:+1",
		"http://a.example:65536",
		"http://a.example:4294967376",
		"http://[::1",
		"http://[::1]x",
		"http://a b/",
		NULL,
	};
	char text[HOST_PORT_TEXT_SIZE];
	struct host_port site;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(host_port_of_website(&site, cases[i][0]));
		host_port_format(&site, 0, text);
		assert_string_equal(text, cases[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		if (host_port_of_website(&site, bad[i]))
			fail_msg("accepted: %s", bad[i]);
}

static void a_login_is_not_shown_even_if_it_is_ill_formed(void **state)
{
	static const char *const cases[][2] = {
		{ "https://me:word@a.example/x@y", "https://a.example/x@y" },
		{ "https://me:1#w?r@d@a.example", "https://a.example" },
		{ "hg::https://token@a.example/", "hg::https://a.example/" },
		{ "git@a.example:x", "git@a.example:x" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *shown = url_without_login(cases[i][0]);

		assert_string_equal(shown, cases[i][1]);
		free(shown);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_text_survives_as_one_segment),
		cmocka_unit_test(a_broken_escape_a_nul_and_bad_utf8_are_refused),
		cmocka_unit_test(a_website_is_the_host_that_a_browser_would_reach),
		cmocka_unit_test(a_login_is_not_shown_even_if_it_is_ill_formed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
