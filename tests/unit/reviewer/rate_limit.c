#include "reviewer/http/server.h"
#include "tests/unit/unit.h"

static const int64_t second = 1000000;

static int take_all(struct map *rates, const char *tenant, const char *subject, int64_t now_us)
{
	int taken = 0;

	while (rate_limit_take(rates, tenant, subject, 6, now_us) == 0)
		taken++;
	return taken;
}

static void a_minutes_worth_comes_at_once_and_then_at_the_rate(void **state)
{
	struct map rates = { 0 };

	(void)state;
	assert_int_equal(take_all(&rates, "red", "dev", second), 6);
	assert_in_range(rate_limit_take(&rates, "red", "dev", 6, 5 * second), 6000, 6001);
	assert_int_equal(take_all(&rates, "red", "dev", 21 * second), 2);
	assert_int_equal(take_all(&rates, "red", "ci", 21 * second), 6);
	assert_int_equal(take_all(&rates, "blue", "dev", 21 * second), 6);
	assert_int_equal(take_all(&rates, "red", "dev", 3600 * second), 6);
	map_release(&rates, free);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_minutes_worth_comes_at_once_and_then_at_the_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
