#include "reviewer/model/answer.h"

#include "embedded/reviewer.h"
#include "policy/mask.h"

enum { FAILURE_MAX_BYTES = 320 };

void answer_fail(struct answer *answer, enum answer_state state, const char *format, ...)
{
	char text[2 * sizeof(answer->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	answer->state = state;
	mask_copy(answer->text, FAILURE_MAX_BYTES, text);
}

/* A model that is not held to the schema often fences its JSON. Prose around it is not skipped. */
static json_t *parse_unfenced(const char *text)
{
	text += strspn(text, " \t\r\n");
	if (text_starts(text, "```"))
		text += text_starts(text, "```json") ? 7 : 3;
	size_t len = strlen(text);
	while (len > 0 && strchr("` \t\r\n", text[len - 1]))
		len--;
	return jsonx_parse(text, len, ERROR_IGNORED);
}

void answer_parse(struct answer *answer, const char *text)
{
	json_t *json = parse_unfenced(text ? text : "");
	const char *reason = jsonx_get_text(json, "reason");
	int outcome = text_index(jsonx_get_text(json, "outcome"), verdict_outcome_names,
				 COUNT_OF(verdict_outcome_names));
	int risk = text_index(jsonx_get_text(json, "risk"), verdict_risk_names,
			      COUNT_OF(verdict_risk_names));
	int authorization =
		text_index(jsonx_get_text(json, "authorization"), verdict_authorization_names,
			   COUNT_OF(verdict_authorization_names));

	if (outcome < 0 || risk < 0 || authorization < 0 || !reason) {
		answer_fail(answer, ANSWER_TRANSIENT,
			    "the answer is not the JSON that was asked for");
	} else {
		answer->outcome = (enum decision)outcome;
		answer->risk = (enum risk)risk;
		answer->authorization = (enum authorization)authorization;
		mask_copy(answer->text, sizeof(answer->text),
			  *reason ? reason : "The model gave no reason.");
		answer->state = ANSWER_GIVEN;
	}
	json_decref(json);
}

void answer_read(struct answer *answer, const char *stop_reason, const char *text)
{
	/* The vendors' three, and what open-source servers write for the model's end token. */
	if (text_list_has("stop end_turn completed eos eos_token", stop_reason))
		answer_parse(answer, text);
	else if (text_list_has("refusal content_filter", stop_reason))
		answer_fail(answer, ANSWER_REJECTED, "the model declined to answer");
	else if (text_list_has("length max_tokens incomplete", stop_reason))
		answer_fail(
			answer, ANSWER_TRANSIENT,
			"the answer was cut short; auto_review.max_output_tokens may be too low");
	else if (text_is(stop_reason, "model_context_window_exceeded"))
		answer_fail(answer, ANSWER_REJECTED,
			    "the question fills the model's context window");
	else
		answer_fail(answer, ANSWER_TRANSIENT,
			    "the model did not finish: its stop reason is %s",
			    stop_reason ? stop_reason : "missing");
}

json_t *answer_schema(void)
{
	const char *text = embedded_reviewer_model_answer_schema_json;

	return mem_checked(jsonx_parse(text, strlen(text), ERROR_IGNORED));
}
