#include "store/time_parse.h"

#include "tests/unit/unit.h"

/* 2027-03-28T10:00:00Z, the day on which summer time starts in the zone below. */
static const int64_t now_ms = 1806228000000;

static void times_are_read_as_people_type_them(void **state)
{
	static const char *const cases[][2] = {
		{ "now", "2027-03-28T10:00:00.000Z" },
		{ "7d", "2027-03-21T10:00:00.000Z" },
		{ "90m", "2027-03-28T08:30:00.000Z" },
		{ "2 Hours ago", "2027-03-28T08:00:00.000Z" },
		{ "1mo", "2027-02-26T10:00:00.000Z" },
		{ "999999y", "1970-01-01T00:00:00.000Z" },
		{ "today", "2027-03-27T23:00:00.000Z" },
		{ "Yesterday", "2027-03-26T23:00:00.000Z" },
		{ "today 9:30", "2027-03-28T07:30:00.000Z" },
		{ "2027-01-01", "2026-12-31T23:00:00.000Z" },
		{ "2027-07-01", "2027-06-30T22:00:00.000Z" },
		{ "2028-02-29 UTC", "2028-02-29T00:00:00.000Z" },
		{ "2027-01-01 09:30", "2027-01-01T08:30:00.000Z" },
		{ "2027-01-01T09:30:15.2509Z", "2027-01-01T09:30:15.250Z" },
		{ "2027-01-01T09:30+05:45", "2027-01-01T03:45:00.000Z" },
		{ "2027-01-01 09:30:00 -0800", "2027-01-01T17:30:00.000Z" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char text[CLOCK_TEXT_SIZE];
		struct error err;
		int64_t wall_ms = 0;

		if (time_parse(cases[i][0], now_ms, &wall_ms, &err) < 0)
			fail_msg("%s", err.text);
		clock_format(wall_ms, text);
		assert_string_equal(text, cases[i][1]);
	}
}

static void what_is_no_time_is_refused_by_name(void **state)
{
	static const char *const cases[] = {
		"7",
		"-7d",
		"7ms",
		"7dd",
		"1234567d",
		"2027-02-29",
		"2027-13-01",
		"2027-00-10",
		"2027-01-00",
		"01/02/2027",
		"2027-01-01T",
		"2027-01-01T24:00",
		"2027-01-01 09:30 02:00",
		"2027-01-01T09:30+2",
		"2027-01-01T09:30Zulu",
		"todays",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct error err = { 0 };

		if (time_parse(cases[i], now_ms, &(int64_t){ 0 }, &err) == 0)
			fail_msg("%s was accepted", cases[i]);
		assert_non_null(strstr(err.text, cases[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_read_as_people_type_them),
		cmocka_unit_test(what_is_no_time_is_refused_by_name),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
