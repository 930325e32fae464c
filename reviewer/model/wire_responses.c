/* OpenAI's Responses API. */
#include "policy/base/text.h"
#include "reviewer/model/wire.h"

static json_t *write_request(const struct model_choice *choice, const struct question *question)
{
	json_t *request =
		json_pack("{s:s, s:s, s:[{s:s, s:s}], s:{s:{s:s, s:s, s:b, s:o}}, s:b, s:s}",
			  "model", choice->model, "instructions", question->instructions, "input",
			  "role", "user", "content", buf_text(question->prompt), "text", "format",
			  "type", "json_schema", "name", "verdict", "strict", true, "schema",
			  answer_schema(), "store", false, "prompt_cache_key", question->cache_key);

	doc_set_int(request, "max_output_tokens", question->max_output_tokens);
	if (question->effort)
		json_object_set_new(request, "reasoning",
				    json_pack("{s:s}", "effort", question->effort));
	return request;
}

/* The first part of the last message that is not commentary. */
static const json_t *final_part(const json_t *output)
{
	for (size_t i = json_array_size(output); i-- > 0;) {
		const json_t *item = json_array_get(output, i);

		if (text_is(doc_get_text(item, "type"), "message") &&
		    !text_is(doc_get_text(item, "phase"), "commentary"))
			return json_array_get(json_object_get(item, "content"), 0);
	}
	return NULL;
}

static void read_reply(const struct question *question, const json_t *reply, struct answer *answer)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *part = final_part(json_object_get(reply, "output"));
	const char *cause = doc_get_text(json_object_get(reply, "incomplete_details"), "reason");

	(void)question;
	answer->usage = (struct usage){
		doc_get_int(usage, "input_tokens"),
		doc_get_int(json_object_get(usage, "input_tokens_details"), "cached_tokens"),
		doc_get_int(usage, "output_tokens"),
	};
	if (text_is(doc_get_text(part, "type"), "refusal") || text_is(cause, "content_filter"))
		wire_refused(answer);
	else if (text_is(doc_get_text(reply, "status"), "incomplete"))
		wire_cut_short(answer);
	else
		answer_parse(answer, doc_get_text(part, "text"));
}

const struct wire wire_responses = {
	"/responses", "Authorization: Bearer ", NULL, write_request, read_reply,
};
