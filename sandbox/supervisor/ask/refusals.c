#include "sandbox/supervisor/ask/refusals.h"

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
