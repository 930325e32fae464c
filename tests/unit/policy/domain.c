#include "policy/domain.h"

#include "tests/unit/unit.h"

static void patterns_match_as_documented(void **state)
{
	static const struct {
		const char *pattern, *host;
		bool matches;
	} cases[] = {
		{ "a.example", "A.Example.", true },
		{ "a.example", "b.a.example", false },
		{ "a.example", "a.example.org", false },
		{ "*.a.example", "c.b.a.example", true },
		{ "*.a.example", "a.example", false },
		{ "*.a.example", "ba.example", false },
		{ "**.a.example", "a.example", true },
		{ "**.a.example", "b.a.example", true },
		{ "**.a.example", "ba.example", false },
		{ "api?.example", "api1.example", true },
		{ "api?.example", "api.example", false },
		{ "a?example", "a.example", true },
		{ "*", "any.example", true },
		{ "*", "not a host", false },
		{ "127.0.0.1", "0x7f.1", true },
		{ "127.0.0.1", "2130706433", true },
		{ "127.0.0.1", "[::FFFF:7f00:1]", true },
		{ "::1", "[0:0::1]", true },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (!!domain_find(&(struct strlist){ (char *[]){ (char *)cases[i].pattern }, 1, 0 },
				  cases[i].host) != cases[i].matches)
			fail_msg("%s against %s", cases[i].host, cases[i].pattern);
}

static void what_is_no_host_is_refused(void **state)
{
	static const char *const cases[] = {
		"",      ".",    "a..b", ".a",  "a..", "a b",        "1.2.3.4 x",
		"a/b",   "a:80", "me@a", "*.a", "[a]", "fe80::1%lo", "b\xc3\xbc.example",
		"a\r\nb"
	};
	char normal[DOMAIN_SIZE], longest[DOMAIN_SIZE + 1] = "";
	struct error err;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (domain_normalize(cases[i], normal, &err) == 0)
			fail_msg("\"%s\" was accepted", cases[i]);
	memset(longest, 'a', DOMAIN_MAX_BYTES);
	assert_int_equal(domain_normalize(longest, normal, &err), 0);
	longest[DOMAIN_MAX_BYTES] = 'a';
	assert_int_equal(domain_normalize(longest, normal, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_documented),
		cmocka_unit_test(what_is_no_host_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
