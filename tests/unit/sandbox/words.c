#include "sandbox/supervisor/words.h"
#include "policy/base/buf.h"
#include "tests/unit/unit.h"

static void type(struct words *words, const char *keys)
{
	words_add_keys(words, keys, strlen(keys));
}

static bool claims(struct words *words, const char *prompt)
{
	char *seen = words_claim(words, prompt);
	bool whole = seen && strcmp(seen, prompt) == 0;

	assert_true(whole || !seen);
	free(seen);
	return whole;
}

static void a_completed_word_counts_only_as_it_was_typed(void **state)
{
	struct words *words = words_new();
	char *seen;

	(void)state;
	type(words, "/rev\t");
	type(words, "fix @src/ma\r");
	type(words, "and push\r");
	assert_null(words_claim(words, "/review fix @src/main.c or push"));
	assert_null(words_claim(words, "/review fix all the files and push"));
	assert_null(words_claim(words, "deploy"));
	seen = words_claim(words, "/review fix src/main.c and push");
	assert_string_equal(seen, "/rev fix @src/ma and push");
	assert_null(words_claim(words, "/review"));
	free(seen);
	words_free(words);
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
		struct words *words = words_new();

		type(words, cases[i][0]);
		if (!claims(words, cases[i][1]))
			fail_msg("case %zu was not recognised", i);
		assert_false(claims(words, cases[i][1]));
		words_free(words);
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
		struct words *words = words_new();

		type(words, cases[i][0]);
		if (claims(words, cases[i][1]))
			fail_msg("case %zu was believed", i);
		words_free(words);
	}
}

static void a_claim_uses_up_all_before_it(void **state)
{
	struct words *words = words_new();

	(void)state;
	words_add_argument(words, "start");
	type(words, "yes\r");
	type(words, "first\r");
	type(words, "second\r");
	type(words, "first\r");
	assert_true(claims(words, "first\nsecond"));
	assert_false(claims(words, "yes"));
	assert_false(claims(words, "start"));
	assert_true(claims(words, "first"));
	assert_false(claims(words, "first"));
	words_free(words);
}

static void the_escape_key_swallows_nothing(void **state)
{
	struct words *words = words_new();

	(void)state;
	type(words, "\033");
	type(words, "Please\r");
	assert_true(claims(words, "Please"));
	words_free(words);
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
		struct words *words = words_new();

		words_add_argument(words, "-p");
		words_add_argument(words, "Sum up");
		words_add_input(words, "a l", 3);
		words_add_input(words, "og\r\n", 4);
		assert_false(claims(words, "Sum up a log and push"));
		assert_true(claims(words, prompts[i]));
		assert_false(claims(words, prompts[i]));
		assert_false(claims(words, "-p"));
		words_free(words);
	}
}

static void input_past_the_limit_is_not_vouched_for(void **state)
{
	struct buf text = BUF_INIT;

	(void)state;
	for (size_t len = WORDS_MAX_INPUT_BYTES; len <= WORDS_MAX_INPUT_BYTES + 1; len++) {
		struct words *words = words_new();

		memset(buf_reserve(&text, len), 'a', len);
		buf_set_len(&text, len);
		words_add_input(words, text.data, len);
		assert_int_equal(claims(words, text.data), len == WORDS_MAX_INPUT_BYTES);
		words_free(words);
		buf_release(&text);
	}
}

static void old_unclaimed_messages_are_forgotten(void **state)
{
	struct words *words = words_new();

	(void)state;
	type(words, "oldest\r");
	type(words, "older\r");
	for (int i = 1; i < WORDS_MAX_MESSAGES; i++)
		type(words, "newer\r");
	assert_false(claims(words, "oldest"));
	assert_true(claims(words, "older"));
	words_free(words);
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
