/* What a run prints once everything in it has ended. */
#include "sandbox/cli/run/run.h"
#include "sandbox/supervisor/ask/refusals.h"
#include "sandbox/supervisor/terminal.h"

enum { SUMMARY_MAX_LINES = 10 };

static void print_refusals(const struct refusals *refusals, size_t limit)
{
	size_t shown = 0;

	terminal_say(NULL, "%zu %s refused%s", refusals->total,
		     refusals->total == 1 ? "action was" : "actions were",
		     refusals->total ? ":" : "");
	for (size_t i = refusals->count > limit ? refusals->count - limit : 0; i < refusals->count;
	     i++) {
		const struct refusal *refusal = refusals->kept[i];
		char times[32] = "";

		if (refusal->times > 1)
			snprintf(times, sizeof(times), " (%zu times)", refusal->times);
		terminal_say(NULL, "  %s%s%s%s", refusal->id, refusal->id[0] ? "  " : "",
			     refusal->text, times);
		shown += refusal->times;
	}
	if (shown < refusals->total)
		terminal_say(NULL, "  and %zu more%s", refusals->total - shown,
			     refusals->any_recorded ? ": approvd audit list --denied" : "");
	if (refusals->any_to_approve)
		terminal_say(NULL, "to allow one retry: approvd approve --retry ID");
}

void summary_print(const struct refusals *refusals, const char *stopped_by, bool all)
{
	if (stopped_by)
		terminal_say(NULL, "stopped the run: %s", stopped_by);
	if (all || refusals->total)
		print_refusals(refusals, all ? REFUSALS_MAX_KEPT : SUMMARY_MAX_LINES);
}
