#include "sandbox/supervisor/ask/refusals.h"

#include "sandbox/supervisor/terminal/terminal.h"

struct refusal {
	char *text;
	size_t times;
	char id[FIELD_NAME_MAX_BYTES + 1]; /* of the latest */
};

void refusals_release(struct refusals *refusals)
{
	for (size_t i = 0; i < refusals->count; i++)
		free(refusals->kept[i]->text);
	map_release(&refusals->by_text, free);
}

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

void refusals_print(const struct refusals *refusals, size_t limit)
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
