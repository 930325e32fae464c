#include "sandbox/asker/refusals.h"

enum { SUMMARY_MAX_LINES = 10 };

void refusals_add(struct refusals *refusals, const char *what, const struct verdict *verdict)
{
	char *text = mem_printf("%s%s%s", what, verdict->reason[0] ? ": " : "", verdict->reason);
	struct refusal *refusal = map_get(&refusals->by_text, text);

	refusals->total++;
	refusals->any_recorded |= verdict->id[0] != '\0';
	refusals->any_to_approve |= verdict->id[0] && verdict->decider != DECIDER_RULE;
	if (!refusal && refusals->count < REFUSALS_MAX_KEPT) {
		refusal = map_get_or_add(&refusals->by_text, text, sizeof(*refusal));
		refusal->text = mem_strdup(text);
		refusals->kept[refusals->count++] = refusal;
	}
	if (refusal) {
		refusal->times++;
		text_copy(refusal->id, sizeof(refusal->id), verdict->id);
	}
	free(text);
}

void refusals_sum_up(const struct refusals *refusals, bool all, struct strlist *lines)
{
	const size_t limit = all ? REFUSALS_MAX_KEPT : SUMMARY_MAX_LINES;
	size_t shown = 0;

	if (!all && !refusals->total)
		return;
	strlist_take(lines, mem_printf("%zu %s refused%s", refusals->total,
				       refusals->total == 1 ? "action was" : "actions were",
				       refusals->total ? ":" : ""));
	for (size_t i = refusals->count > limit ? refusals->count - limit : 0; i < refusals->count;
	     i++) {
		const struct refusal *refusal = refusals->kept[i];
		char times[32] = "";

		if (refusal->times > 1)
			snprintf(times, sizeof(times), " (%zu times)", refusal->times);
		strlist_take(lines, mem_printf("  %s%s%s%s", refusal->id,
					       refusal->id[0] ? "  " : "", refusal->text, times));
		shown += refusal->times;
	}
	if (shown < refusals->total)
		strlist_take(
			lines,
			mem_printf("  and %zu more%s", refusals->total - shown,
				   refusals->any_recorded ? ": approvd audit list --denied" : ""));
	if (refusals->any_to_approve)
		strlist_add(lines, "to allow one retry: approvd approve --retry ID");
}
