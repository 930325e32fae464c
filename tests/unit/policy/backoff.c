#include "policy/base/backoff.h"

#include "tests/unit/unit.h"

static void pauses_double_up_to_a_limit_until_the_tries_are_spent(void **state)
{
	const struct backoff backoff = {
		.max_tries = 5, .first_retry_at_once = true, .first_ms = 10, .max_ms = 50
	};
	const int64_t expected[] = { 0, 20, 40, 50, -1 };

	(void)state;
	for (int tries = 1; tries <= 5; tries++)
		assert_int_equal(backoff_pause(&backoff, tries, 0, 1000), expected[tries - 1]);
}

static void retry_after_is_kept_unless_it_passes_the_deadline(void **state)
{
	const struct backoff backoff = { .max_tries = 5, .first_ms = 10, .jitter_percent = 100 };

	(void)state;
	for (int i = 0; i < 100; i++)
		assert_in_range(backoff_pause(&backoff, 1, 500, 1000), 500, 510);
	assert_int_equal(backoff_pause(&backoff, 1, 1000, 1000), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pauses_double_up_to_a_limit_until_the_tries_are_spent),
		cmocka_unit_test(retry_after_is_kept_unless_it_passes_the_deadline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
