#include "policy/rules/settle.h"

#include "policy/base/text.h"
#include "policy/shell/part.h"

#include <stdarg.h>

enum { QUOTED_MAX_BYTES = 200 };

bool settle(struct judgement *judgement, enum decision decision, const struct rule *rule,
	    const char *format, ...)
{
	char reason[2 * sizeof(judgement->reason)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	text_copy(judgement->reason, sizeof(judgement->reason), reason);
	judgement->decision = decision;
	judgement->decider = DECIDER_RULE;
	judgement->rule[0] = '\0';
	if (rule)
		snprintf(judgement->rule, sizeof(judgement->rule), "%.490s:%d", rule->file,
			 rule->line);
	return true;
}

/* Quotes only the words that the rule itself gives, so that no secret of the command is copied. */
bool settle_by_rule(struct judgement *judgement, enum decision decision,
		    const struct finding *finding, const char *verb)
{
	const struct rule *rule = finding->rule;
	struct buf words = BUF_INIT;

	for (size_t i = 0; i < rule->length && words.len < QUOTED_MAX_BYTES; i++) {
		const char *given = i ? part_word(finding->part, i) : part_program(finding->part);

		buf_add_text(&words, i ? " " : "");
		buf_add_text(&words, rules_choice_has(&rule->pattern[i], given)
					     ? given
					     : rule->pattern[i].texts[0]);
	}
	buf_set_len(&words, text_cut(buf_text(&words), words.len, QUOTED_MAX_BYTES));
	settle(judgement, decision, rule, "%s `%s`.%s%s", verb, buf_text(&words),
	       rule->justification ? " " : "", rule->justification ? rule->justification : "");
	buf_release(&words);
	return true;
}

bool settle_by_host(struct judgement *judgement, enum decision decision, const struct rule *rule,
		    const char *verb)
{
	return settle(judgement, decision, rule, "A rule %s the host %s.%s%s", verb, rule->host,
		      rule->justification ? " " : "",
		      rule->justification ? rule->justification : "");
}

bool settle_by_sender(struct judgement *judgement, enum decision decision,
		      const struct restriction *restriction)
{
	settle(judgement, decision, NULL, "%s",
	       restriction->reason ? restriction->reason : "A rule of the sender holds it.");
	text_copy(judgement->rule, sizeof(judgement->rule),
		  restriction->rule ? restriction->rule : "");
	return true;
}
