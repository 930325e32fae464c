#include "sandbox/backend/backend.h"

#include "policy/config/config.h"
#include "tests/unit/unit.h"

static void assert_tried(const char *asked, bool confined, const char *expected)
{
	struct buf names = BUF_INIT;

	for (const struct backend *backend = backends; backend->name; backend++)
		if (backend_suits(backend, asked, confined))
			buf_printf(&names, "%s%s", names.len ? " " : "", backend->name);
	assert_string_equal(buf_text(&names), expected);
	buf_release(&names);
}

static void every_backend_that_a_user_can_name_has_a_row(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(config_backend_names); i++)
		assert_int_equal(backend_find(config_backend_names[i]) != NULL, i != BACKEND_AUTO);
}

static void a_confined_plan_never_gets_a_backend_that_does_not_confine(void **state)
{
	(void)state;
	assert_tried(NULL, true, "native bubblewrap");
	assert_tried("bubblewrap", true, "bubblewrap");
	assert_tried("external", true, "native bubblewrap");
	assert_tried("external", false, "external");
	assert_tried("native", false, "none");
	assert_tried(NULL, false, "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_backend_that_a_user_can_name_has_a_row),
		cmocka_unit_test(a_confined_plan_never_gets_a_backend_that_does_not_confine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
