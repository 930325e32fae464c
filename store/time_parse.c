#include "store/time_parse.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static const struct {
	const char *name;
	int64_t ms;
} units[] = {
	{ "s", SECOND },         { "sec", SECOND },       { "second", SECOND },
	{ "m", MINUTE },         { "min", MINUTE },       { "minute", MINUTE },
	{ "h", HOUR },           { "hour", HOUR },        { "d", DAY },
	{ "day", DAY },          { "w", 7LL * DAY },      { "week", 7LL * DAY },
	{ "mo", 30LL * DAY },    { "month", 30LL * DAY }, { "y", 365LL * DAY },
	{ "year", 365LL * DAY },
};

/* Each read_ function moves *at past what it reads, and returns whether that was there. */

static bool read_word(const char **at, const char *word)
{
	if (strncasecmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static bool read_digits(const char **at, int min_count, int max_count, int max, int *value)
{
	int count = 0;

	for (*value = 0; count < max_count && isdigit((unsigned char)**at); count++)
		*value = *value * 10 + *(*at)++ - '0';
	return count >= min_count && *value <= max;
}

static bool read_span(const char **at, int64_t *span_ms)
{
	int count;

	if (!read_digits(at, 1, 6, INT32_MAX, &count))
		return false;
	read_word(at, " ");
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		const char *end = *at;

		if (!read_word(&end, units[i].name))
			continue;
		if (strlen(units[i].name) > 2)
			read_word(&end, "s");
		if (!isalpha((unsigned char)*end)) {
			*at = end;
			*span_ms = count * units[i].ms;
			return true;
		}
	}
	return false;
}

static bool read_zone(const char **at, int64_t *east_ms)
{
	int hours, minutes = 0, sign = **at == '-' ? -1 : 1;

	*east_ms = 0;
	if (read_word(at, "Z") || read_word(at, "UTC"))
		return true;
	if (!(read_word(at, "+") || read_word(at, "-")) || !read_digits(at, 2, 2, 14, &hours))
		return false;
	if ((read_word(at, ":") || **at) && !read_digits(at, 2, 2, 59, &minutes))
		return false;
	*east_ms = sign * (hours * HOUR + minutes * MINUTE);
	return true;
}

static bool read_time(const char **at, struct tm *date, int *ms)
{
	if (!read_digits(at, 1, 2, 23, &date->tm_hour) || !read_word(at, ":") ||
	    !read_digits(at, 2, 2, 59, &date->tm_min))
		return false;
	if (read_word(at, ":") && !read_digits(at, 2, 2, 60, &date->tm_sec))
		return false;
	if (read_word(at, "."))
		for (int scale = 100; isdigit((unsigned char)**at); scale /= 10)
			*ms += scale * (*(*at)++ - '0');
	return true;
}

static bool read_date(const char **at, struct tm *date)
{
	if (!read_digits(at, 4, 4, 9999, &date->tm_year) || !read_word(at, "-") ||
	    !read_digits(at, 1, 2, 12, &date->tm_mon) || !read_word(at, "-") ||
	    !read_digits(at, 1, 2, 31, &date->tm_mday))
		return false;
	date->tm_year -= 1900;
	date->tm_mon--;
	struct tm normal = *date;
	timegm(&normal);
	return normal.tm_mon == date->tm_mon;
}

static bool read_day(const char **at, int64_t now_ms, struct tm *date)
{
	bool yesterday = read_word(at, "yesterday");
	time_t now = now_ms / SECOND;
	struct tm today;

	if (!yesterday && !read_word(at, "today"))
		return read_date(at, date);
	localtime_r(&now, &today);
	date->tm_year = today.tm_year;
	date->tm_mon = today.tm_mon;
	date->tm_mday = today.tm_mday - yesterday;
	return true;
}

static bool parse_absolute(const char *at, int64_t now_ms, int64_t *wall_ms)
{
	struct tm date = { .tm_isdst = -1 };
	int64_t east_ms;
	int ms = 0;

	if (!read_day(&at, now_ms, &date))
		return false;
	if ((read_word(&at, "T") || (read_word(&at, " ") && isdigit((unsigned char)*at))) &&
	    !read_time(&at, &date, &ms))
		return false;
	read_word(&at, " ");
	if (!*at) {
		*wall_ms = (int64_t)mktime(&date) * SECOND + ms;
		return true;
	}
	if (!read_zone(&at, &east_ms) || *at)
		return false;
	*wall_ms = (int64_t)timegm(&date) * SECOND + ms - east_ms;
	return true;
}

int time_parse(const char *text, int64_t now_ms, int64_t *wall_ms, struct error *err)
{
	const char *at = text;
	int64_t span_ms = 0;

	if (strcasecmp(text, "now") == 0 ||
	    (read_span(&at, &span_ms) && (!*at || strcasecmp(at, " ago") == 0))) {
		*wall_ms = span_ms < now_ms ? now_ms - span_ms : 0;
		return 0;
	}
	if (parse_absolute(text, now_ms, wall_ms))
		return 0;
	return error_set(err,
			 "\"%s\" is not a time such as 7d, yesterday, 2027-01-01 or "
			 "2027-01-01T09:30+02:00",
			 text);
}

int time_parse_check_unit(const char *text, struct error *err)
{
	const char *at = text;
	int64_t span_ms;

	if (!read_span(&at, &span_ms) || tolower((unsigned char)at[-1]) != 'm')
		return 0;
	return error_set(err, "\"%s\" may mean minutes or months; write %dmin or %dmo", text,
			 (int)(span_ms / MINUTE), (int)(span_ms / MINUTE));
}

int time_parse_span(const char *text, int64_t *span_ms, struct error *err)
{
	const char *at = text;

	if (read_span(&at, span_ms) && !*at)
		return 0;
	return error_set(err, "\"%s\" is not a length of time such as 30m, 12h or 90d", text);
}

int time_parse_zone(const char *text, int64_t *east_ms, struct error *err)
{
	const char *at = text;

	if (read_zone(&at, east_ms) && !*at)
		return 0;
	return error_set(err, "\"%s\" is not a zone such as UTC or +02:00", text);
}
