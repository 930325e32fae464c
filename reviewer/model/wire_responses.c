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

/* The last message that is not commentary. */
static const json_t *final_message(const json_t *output)
{
	for (size_t i = json_array_size(output); i-- > 0;) {
		const json_t *item = json_array_get(output, i);

		if (text_is(doc_get_text(item, "type"), "message") &&
		    !text_is(doc_get_text(item, "phase"), "commentary"))
			return item;
	}
	return NULL;
}

static const char *stop_reason(const json_t *reply, const json_t *message)
{
	const char *cause = doc_get_text(json_object_get(reply, "incomplete_details"), "reason");
	const char *status = doc_get_text(reply, "status");
	json_t *part;
	size_t i;

	json_array_foreach (json_object_get(message, "content"), i, part)
		if (text_is(doc_get_text(part, "type"), "refusal"))
			return "refusal";
	if (text_is(cause, "content_filter"))
		return cause;
	if (text_is(status, "completed") && json_object_get(message, "status"))
		status = doc_get_text(message, "status");
	return cause && *cause ? "incomplete" : status;
}

/* Ollama's are "resp_" and at most six digits. */
static bool is_ollama_id(const char *id)
{
	return id && text_starts(id, "resp_") && strlen(id) <= 11 &&
	       !id[5 + strspn(id + 5, "0123456789")];
}

static struct wire_reply read_reply(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *message = final_message(json_object_get(reply, "output"));

	return (struct wire_reply){
		.text = doc_get_text(json_array_get(json_object_get(message, "content"), 0),
				     "text"),
		.stop_reason = stop_reason(reply, message),
		.usage = { doc_get_int(usage, "input_tokens"),
			   doc_get_int(json_object_get(usage, "input_tokens_details"),
				       "cached_tokens"),
			   doc_get_int(usage, "output_tokens") },
		.from_ollama = is_ollama_id(doc_get_text(reply, "id")),
	};
}

const struct wire wire_responses = {
	"/responses", "Authorization: Bearer ", NULL, write_request, read_reply,
};
