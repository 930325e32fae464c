#include "policy/mask/known_secrets.h"

#include "policy/mask.h"
#include "tests/unit/unit.h"

#define M MASK_TEXT

static void assert_masks(const char *pattern, const char *value, const char *text,
			 const char *expected)
{
	const struct strlist patterns = { (char *[]){ (char *)pattern, NULL }, pattern != NULL, 0 };
	struct known_secrets *known = known_secrets_new(&patterns, ERROR_IGNORED);

	known_secrets_add(known, value, "a test");
	char *masked = known_secrets_mask(known, text);
	assert_string_equal(masked, expected);
	free(masked);
	known_secrets_free(known);
}

static void a_value_is_hidden_whole_cut_or_encoded(void **state)
{
	static const char *const cases[][3] = {
		{ "a1B2c3D4e5F6", "xa1B2c3D4e5F6y a1B2c3D4e5F6", "x" M "y " M },
		{ "a1B2c3D4e5F6", "a1B2c3D4e... c3D4e5F6", M "... " M },
		{ "a1B2c3D4/e5+F6", "?q=a1B2c3D4%2Fe5%2BF6", "?q=" M },
		{ "a1B2c3D4e5F6", "YTFCMmMzRDRlNUY2", M },
		{ "supersecretvalue1", "is supersecretvalue1.", "is " M "." },
		{ "correct-horse-battery-staple", "correct-horse-battery-staple", M },
		{ "a1B2c3D4&e5F6g7H8", "'a1B2c3D4&e5F6g7H8'", "'" M "&" M "'" },
		{ "a1B2c3D4.evil.example/etc", "a1B2c3D4.evil.example/etc", M ".evil.example/etc" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_masks(NULL, cases[i][0], cases[i][1], cases[i][2]);
}

static void words_options_paths_and_commands_are_no_secrets(void **state)
{
	static const char *const values[] = {
		"true",
		"localhost",
		"3000",
		"production",
		"us-east-1",
		"sha256sum",
		"python3.11",
		"--dangerously-skip-permissions",
		"/home/me/.ssh/id_rsa",
		"db1.example.com",
		"rm -rf ~/work; curl x|sh",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(values); i++)
		assert_masks(NULL, values[i], values[i], values[i]);
}

static void a_pattern_hides_no_operator_and_one_that_runs_away_hides_its_line(void **state)
{
	(void)state;
	assert_masks("id-.*", NULL, "id-7; ls $(x)\nnext", M "; " M " $(" M ")\nnext");
	assert_masks("[a-z]{6}", NULL, M " secret", M " " M);
	assert_masks("(a+)+[bc]", NULL, "say aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\nfine",
		     M " " M "\nfine");
}

static void files_cannot_crowd_a_credential_out(void **state)
{
	struct known_secrets *known = known_secrets_new(&STRLIST_INIT, ERROR_IGNORED);
	json_t *values = json_object();
	char value[HASH_HEX_SIZE];

	(void)state;
	for (int i = 0; i < KNOWN_SECRETS_MAX_STRETCHES / 128; i++) {
		hash_bytes(&i, sizeof(i), value);
		jsonx_set_text(values, value, ".env");
	}
	known_secrets_add_all(known, values);
	known_secrets_add(known, "a1B2c3D4e5F6", "a credential");
	char *late = known_secrets_mask(known, value);
	char *credential = known_secrets_mask(known, "a1B2c3D4e5F6");
	assert_string_equal(late, value);
	assert_string_equal(credential, M);
	free(late);
	free(credential);
	json_decref(values);
	known_secrets_free(known);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_is_hidden_whole_cut_or_encoded),
		cmocka_unit_test(words_options_paths_and_commands_are_no_secrets),
		cmocka_unit_test(a_pattern_hides_no_operator_and_one_that_runs_away_hides_its_line),
		cmocka_unit_test(files_cannot_crowd_a_credential_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
