#include "sandbox/asker/wording.h"

char *wording_of_verdict(const char *phrase, const struct verdict *verdict)
{
	const char *word = verdict_allows(verdict) ? "allowed" : "denied";
	const char *gap = verdict->id[0] ? " " : "";

	if (verdict->status != STATUS_DECIDED)
		return mem_printf("refused %s: %s [incomplete%s%s]", phrase, verdict->reason, gap,
				  verdict->id);
	return mem_printf("%s %s: %s [%s%s%s]", word, phrase, verdict->reason,
			  verdict_decider_names[verdict->decider], gap, verdict->id);
}

char *wording_for_process(const struct verdict *verdict)
{
	struct buf advice = BUF_INIT, line = BUF_INIT;

	verdict_advise(verdict, &advice);
	for (char *end; (end = strchr(advice.data, '\n'));)
		*end = ' ';
	text_escape(&line, advice.data);
	buf_set_len(&line, text_cut(line.data, line.len, PIPE_BUF - 1));
	buf_add_char(&line, '\n');
	buf_release(&advice);
	return buf_take(&line);
}

char *wording_for_journal(const char *phrase, const struct verdict *verdict)
{
	json_t *note = json_pack("{ss so sb sb ss so si sI sI}", "id", verdict->id, "action",
				 jsonx_text(phrase), "allowed", verdict_allows(verdict), "decided",
				 verdict->status == STATUS_DECIDED, "decider",
				 verdict_decider_names[verdict->decider], "reason",
				 jsonx_text(verdict->reason), "attempts", verdict->attempts,
				 "input_tokens", (json_int_t)verdict->usage.input_tokens,
				 "output_tokens", (json_int_t)verdict->usage.output_tokens);
	struct buf text = BUF_INIT;

	jsonx_dump(&text, note);
	json_decref(note);
	return buf_take(&text);
}
