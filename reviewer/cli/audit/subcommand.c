#include "reviewer/cli/audit/subcommand.h"

#include "store/time_parse.h"

enum { MADE_ID_DIGITS = 24, SHORT_ID_DIGITS = 8, RECENT_SECONDS = 180 * 86400 };

const char *audit_verdict_word(const json_t *row)
{
	const char *status = jsonx_get_text(row, "status");

	if (!text_is(status, "decided"))
		return status;
	return text_is(jsonx_get_text(row, "outcome"), "allow") ? "allowed" : "denied";
}

void audit_local_time(int64_t wall_ms, bool whole, char text[AUDIT_TIME_SIZE])
{
	time_t seconds = wall_ms / 1000;
	bool recent = time(NULL) - seconds < RECENT_SECONDS;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	strftime(text, AUDIT_TIME_SIZE,
		 whole    ? "%Y-%m-%d %H:%M:%S %z"
		 : recent ? "%b %d %H:%M"
			  : "%Y-%m-%d",
		 &parts);
}

int64_t audit_time_at(const json_t *object, const char *key)
{
	const char *time = jsonx_get_text(object, key);
	int64_t wall_ms;

	return time && time_parse(time, 0, &wall_ms, ERROR_IGNORED) == 0 ? wall_ms : 0;
}

void audit_add_id(struct table *table, const json_t *row)
{
	const char *id = jsonx_get_text(row, "id");

	if (id && strspn(id, "0123456789abcdef") >= MADE_ID_DIGITS)
		table_printf(table, "%.*s", SHORT_ID_DIGITS, id);
	else
		table_add(table, id);
}

const char *audit_text_at(const json_t *object, const char *key)
{
	const char *text = jsonx_get_text(object, key);

	return text ? text : "";
}

void audit_say_empty(const struct audit_command *command)
{
	fprintf(stderr, "approvd: no reviews %s\n",
		command->source.absent ? "are on record yet" : "match");
}

int audit_flush(struct error *err)
{
	return fflush(stdout) != 0 || ferror(stdout) ? error_errno(err, "cannot write the output")
						     : 0;
}
