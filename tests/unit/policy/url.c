#include "policy/base/url.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_text_survives_as_one_segment),
		cmocka_unit_test(a_broken_escape_a_nul_and_bad_utf8_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
