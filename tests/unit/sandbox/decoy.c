#include "sandbox/plan/decoy.h"
#include "tests/unit/unit.h"

#include <nettle/base64.h>

static const struct decoy_key one = { "1" }, other = { "2" };

static void a_decoy_has_the_shape_and_none_of_the_value(void **state)
{
	static const struct {
		const char *real, *prefix, *alphabet;
	} cases[] = {
		{ "ghp_R2d2C3poBb8Ig88K2soL337Chopper0000AP5", "ghp_", NULL },
		{ "sk-ant-api03-R2d2C3poBb8Ig88K2soL337Chopper", "sk-ant-api03-", NULL },
		{ "0f8fad5b-d9cb-469f-a165-70867728950e", "", "0123456789abcdef-" },
		{ "AKIAQ2W3E4R5T6Y7U2I3", "AKIA", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" },
		{ "p\"a$s w&<d", "", NULL },
		{ "x", "", NULL },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		size_t len = strlen(cases[i].real), kept = strlen(cases[i].prefix);
		char *decoy = decoy_make(&one, cases[i].real, len);
		char *again = decoy_make(&one, cases[i].real, len);
		char *foreign = decoy_make(&other, cases[i].real, len);

		assert_int_equal(strlen(decoy), len);
		assert_string_equal(decoy, again);
		assert_string_not_equal(decoy, cases[i].real);
		assert_string_not_equal(decoy, foreign);
		assert_true(text_starts(decoy, cases[i].prefix));
		for (size_t j = kept; j < len; j++) {
			assert_true(cases[i].alphabet ? !!strchr(cases[i].alphabet, decoy[j])
						      : isalnum((unsigned char)decoy[j]));
			assert_null(j + 6 <= len ? memmem(decoy, len, cases[i].real + j, 6) : NULL);
		}
		free(decoy);
		free(again);
		free(foreign);
	}
}

static void an_encoded_login_still_decodes_to_one(void **state)
{
	char *decoy = decoy_make(&one, "YWxpY2U6aHVudGVyMg==", 20), text[20] = "";
	struct base64_decode_ctx decoder;
	size_t len = sizeof(text);

	(void)state;
	base64_decode_init(&decoder);
	assert_true(base64_decode_update(&decoder, &len, (uint8_t *)text, 20, decoy));
	assert_int_equal(len, strlen("alice:hunter2"));
	assert_int_equal(text[5], ':');
	assert_null(strstr(text, "hunter2"));
	free(decoy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_decoy_has_the_shape_and_none_of_the_value),
		cmocka_unit_test(an_encoded_login_still_decodes_to_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
