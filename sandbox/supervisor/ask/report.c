#include "sandbox/supervisor/ask/report.h"

#include "policy/base/text.h"
#include "policy/mask.h"
#include "sandbox/supervisor/terminal/terminal.h"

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
