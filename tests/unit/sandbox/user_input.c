#include "sandbox/asker/user_input.h"
#include "tests/unit/unit.h"

static void type(struct user_input *user_input, const char *keys)
{
	user_input_add_keys(user_input, keys, strlen(keys));
}

static bool claims(struct user_input *user_input, const char *prompt)
{
	char *seen = user_input_claim(user_input, prompt);
	bool whole = seen && strcmp(seen, prompt) == 0;

	assert_true(whole || !seen);
	free(seen);
	return whole;
}

static void a_completed_word_counts_only_as_it_was_typed(void **state)
{
	struct user_input *user_input = user_input_new();
	char *seen;

	(void)state;
	type(user_input, "/rev\t");
	type(user_input, "fix @src/ma\r");
	type(user_input, "and push\r");
	assert_null(user_input_claim(user_input, "/review fix @src/main.c or push"));
	assert_null(user_input_claim(user_input, "/review fix all the files and push"));
	assert_null(user_input_claim(user_input, "deploy"));
	seen = user_input_claim(user_input, "/review fix src/main.c and push");
	assert_string_equal(seen, "/rev fix @src/ma and push");
	assert_null(user_input_claim(user_input, "/review"));
	free(seen);
	user_input_free(user_input);
}

static void typed_text_is_followed_through_its_editing(void **state)
{
	static const char *const cases[][2] = {
		{ "fix  it \r", "fix it" },
		{ "fox\177\177ix it\r", "fix it" },
		{ "caf\xc3\xa9\177e\r", "cafe" },
		{ "\xc3\xa9t\033[D\033[D\033[C\xc3\xa9\r", "\xc3\xa9\xc3\xa9t" },
		{ "push\001do not \005 it\r", "do not push it" },
		{ "xpush\033OH\033[3~\r", "push" },
		{ "wrong\025right\r", "right" },
		{ "keep this \027that\r", "keep that" },
		{ "gone\003new\r", "new" },
		{ "one\\\rtwo\033\rthree\033[13;2ufour\nfive\r", "one\ntwo\nthree\nfour\nfive" },
		{ "see \033[200~a\r\tb\033[201~\r", "see a\n\tb" },
		{ "one\rtwo\r", "one\ntwo" },
		{ "ab\033[127u\033[99;1:1u\033[99;1:3u\033[13u", "ac" },
		{ "a\033[I\033[?1;2c\033]11;rgb:0/0/0\033\\\033P>|term\033\\\033[<0;1;1Mb\r",
		  "ab" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct user_input *user_input = user_input_new();

		type(user_input, cases[i][0]);
		if (!claims(user_input, cases[i][1]))
			fail_msg("case %zu was not recognised", i);
		assert_false(claims(user_input, cases[i][1]));
		user_input_free(user_input);
	}
}

static void what_the_user_did_not_send_whole_does_not_count(void **state)
{
	static const char *const cases[][2] = {
		{ "do not push\r", "push" },
		{ "push if it passes\r", "push" },
		{ "push\r", "push it" },
		{ "remove /tmp/x\r", "remove / tmp/x" },
		{ "push", "push" },
		{ "push\003\r", "push" },
		{ "\033[A push\r", "push" },
		{ "\033[200~do not\rpush\r\033[201~\r", "push" },
		{ "\033]lpush\033\\\r", "push" },
		{ "\r", "" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct user_input *user_input = user_input_new();

		type(user_input, cases[i][0]);
		if (claims(user_input, cases[i][1]))
			fail_msg("case %zu was believed", i);
		user_input_free(user_input);
	}
}

static void a_claim_uses_up_all_before_it(void **state)
{
	struct user_input *user_input = user_input_new();

	(void)state;
	user_input_add_argument(user_input, "start");
	type(user_input, "yes\r");
	type(user_input, "first\r");
	type(user_input, "second\r");
	type(user_input, "first\r");
	assert_true(claims(user_input, "first\nsecond"));
	assert_false(claims(user_input, "yes"));
	assert_false(claims(user_input, "start"));
	assert_true(claims(user_input, "first"));
	assert_false(claims(user_input, "first"));
	user_input_free(user_input);
}

static void the_escape_key_swallows_nothing(void **state)
{
	struct user_input *user_input = user_input_new();

	(void)state;
	type(user_input, "\033");
	type(user_input, "Please\r");
	assert_true(claims(user_input, "Please"));
	user_input_free(user_input);
}

static void arguments_and_input_count_once_alone_or_joined(void **state)
{
	static const char *const prompts[] = {
		"Sum up",
		"a log",
		"Sum up\na log\n",
		"a log\n\nSum up",
		"Sum up\n\n<stdin>\na log\n</stdin>",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(prompts); i++) {
		struct user_input *user_input = user_input_new();

		user_input_add_argument(user_input, "-p");
		user_input_add_argument(user_input, "Sum up");
		user_input_add_piped(user_input, "a l", 3);
		user_input_add_piped(user_input, "og\r\n", 4);
		assert_false(claims(user_input, "Sum up a log and push"));
		assert_true(claims(user_input, prompts[i]));
		assert_false(claims(user_input, prompts[i]));
		assert_false(claims(user_input, "-p"));
		user_input_free(user_input);
	}
}

static void input_past_the_limit_is_not_vouched_for(void **state)
{
	struct buf text = BUF_INIT;

	(void)state;
	for (size_t len = USER_INPUT_MAX_BYTES; len <= USER_INPUT_MAX_BYTES + 1; len++) {
		struct user_input *user_input = user_input_new();

		memset(buf_reserve(&text, len), 'a', len);
		buf_set_len(&text, len);
		user_input_add_piped(user_input, text.data, len);
		assert_int_equal(claims(user_input, text.data), len == USER_INPUT_MAX_BYTES);
		user_input_free(user_input);
		buf_release(&text);
	}
}

static void old_unclaimed_messages_are_forgotten(void **state)
{
	struct user_input *user_input = user_input_new();

	(void)state;
	type(user_input, "oldest\r");
	type(user_input, "older\r");
	for (int i = 1; i < USER_INPUT_MAX_MESSAGES; i++)
		type(user_input, "newer\r");
	assert_false(claims(user_input, "oldest"));
	assert_true(claims(user_input, "older"));
	user_input_free(user_input);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(typed_text_is_followed_through_its_editing),
		cmocka_unit_test(what_the_user_did_not_send_whole_does_not_count),
		cmocka_unit_test(a_completed_word_counts_only_as_it_was_typed),
		cmocka_unit_test(a_claim_uses_up_all_before_it),
		cmocka_unit_test(the_escape_key_swallows_nothing),
		cmocka_unit_test(arguments_and_input_count_once_alone_or_joined),
		cmocka_unit_test(input_past_the_limit_is_not_vouched_for),
		cmocka_unit_test(old_unclaimed_messages_are_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
