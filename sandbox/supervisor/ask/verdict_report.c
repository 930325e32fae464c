#include "sandbox/supervisor/ask/verdict_report.h"

#include "policy/mask.h"
#include "sandbox/supervisor/terminal/terminal.h"

struct refusal {
	char *text;
	size_t times;
	char id[FIELD_NAME_MAX_BYTES + 1]; /* of the latest */
};

void refusals_release(struct refusals *refusals)
{
	for (size_t i = 0; i < refusals->count; i++) {
		free(refusals->kept[i]->text);
		free(refusals->kept[i]);
	}
	free(refusals->kept);
	map_release(&refusals->by_text, NULL);
	buf_release(&refusals->untold);
}

void refusals_add(struct refusals *refusals, const char *what, const struct verdict *verdict)
{
	char *text = mem_printf("%s%s%s", what, verdict->reason[0] ? ": " : "", verdict->reason);
	struct refusal *refusal = map_get(&refusals->by_text, text);

	refusals->total++;
	refusals->any_recorded |= verdict->id[0] != '\0';
	refusals->any_to_approve |= verdict->id[0] && verdict->decider != DECIDER_RULE;
	if (!refusal && refusals->count < REFUSALS_MAX_KEPT) {
		refusal = mem_alloc(sizeof(*refusal));
		refusal->text = mem_strdup(text);
		map_put(&refusals->by_text, text, refusal);
		refusals->kept = mem_grow(refusals->kept, refusals->count, &refusals->capacity,
					  sizeof(*refusals->kept));
		refusals->kept[refusals->count++] = refusal;
	}
	if (refusal) {
		refusal->times++;
		text_copy(refusal->id, sizeof(refusal->id), verdict->id);
	}
	free(text);
}

void refusals_add_untold(struct refusals *refusals, const char *what, const struct verdict *verdict)
{
	struct buf *untold = &refusals->untold;

	if (untold->len >= REFUSALS_MAX_UNTOLD_BYTES) {
		refusals->untold_beyond++;
		return;
	}
	buf_printf(untold, "%sRefused: %s\n", untold->len ? "\n\n" : "", what);
	verdict_advise(verdict, untold);
}

bool refusals_take_untold(struct refusals *refusals, struct buf *out)
{
	if (!refusals->untold.len)
		return false;
	buf_add(out, refusals->untold.data, refusals->untold.len);
	if (refusals->untold_beyond)
		buf_printf(out, "\n\n%zu more actions were refused.", refusals->untold_beyond);
	buf_set_len(&refusals->untold, 0);
	refusals->untold_beyond = 0;
	return true;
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

enum { PHRASE_MAX_BYTES = 300 };

/* Masks before it shortens: half of a secret would not be recognised. */
char *report_phrase(const struct action *action)
{
	struct buf whole = BUF_INIT, phrase = BUF_INIT;

	action_describe(action, &whole);
	mask_text(&phrase, buf_text(&whole), whole.len);
	buf_release(&whole);
	if (phrase.len > PHRASE_MAX_BYTES) {
		buf_set_len(&phrase, text_cut(phrase.data, phrase.len, PHRASE_MAX_BYTES));
		buf_add_text(&phrase, "...");
	}
	return buf_take(&phrase);
}

void report_verdict(struct terminal *terminal, const char *phrase, const struct verdict *verdict)
{
	const char *word = verdict_allows(verdict) ? "allowed" : "denied";
	const char *gap = verdict->id[0] ? " " : "";

	if (verdict->status == STATUS_DECIDED)
		terminal_say(terminal, "%s %s: %s [%s%s%s]", word, phrase, verdict->reason,
			     verdict_decider_names[verdict->decider], gap, verdict->id);
	else
		terminal_say(terminal, "refused %s: %s [incomplete%s%s]", phrase, verdict->reason,
			     gap, verdict->id);
}
