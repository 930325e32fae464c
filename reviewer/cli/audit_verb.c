#include "reviewer/cli/audit_verb.h"

#include "policy/base/text.h"
#include "store/moment.h"

#include <time.h>

const char *audit_verdict_word(const json_t *row)
{
	const char *status = doc_get_text(row, "status");

	if (!text_is(status, "decided"))
		return status;
	return text_is(doc_get_text(row, "outcome"), "allow") ? "allowed" : "denied";
}

void audit_local_time(int64_t wall_ms, bool whole, char text[AUDIT_TIME_SIZE])
{
	time_t seconds = wall_ms / 1000;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	strftime(text, AUDIT_TIME_SIZE, whole ? "%Y-%m-%d %H:%M:%S %z" : "%b %d %H:%M", &parts);
}

int64_t audit_row_time(const json_t *row)
{
	const char *time = doc_get_text(row, "time");
	int64_t wall_ms;

	return time && moment_parse(time, 0, &wall_ms, &(struct error){ 0 }) == 0 ? wall_ms : 0;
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
