/* Chat Completions: OpenAI, Ollama, llama.cpp, vLLM and most gateways. */
#include "policy/base/text.h"
#include "reviewer/model/wire.h"

static json_t *write_request(const struct model_choice *choice, const struct question *question)
{
	json_t *request = json_pack(
		"{s:s, s:[{s:s, s:s}, {s:s, s:s}], s:{s:s, s:{s:s, s:b, s:o}}, s:s*}", "model",
		choice->model, "messages", "role", "system", "content", question->instructions,
		"role", "user", "content", buf_text(question->prompt), "response_format", "type",
		"json_schema", "json_schema", "name", "verdict", "strict", true, "schema",
		answer_schema(), "reasoning_effort", question->effort);
	/* Hosted reasoning models reject the older name; Ollama, on plain HTTP, knows no other. */
	bool hosted = text_starts(choice->provider.base_url, "https:");

	doc_set_int(request, hosted ? "max_completion_tokens" : "max_tokens",
		    question->max_output_tokens);
	return request;
}

static struct wire_reply read_reply(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *first = json_array_get(json_object_get(reply, "choices"), 0);
	const json_t *message = json_object_get(first, "message");
	bool refused = json_string_length(json_object_get(message, "refusal"));

	return (struct wire_reply){
		.text = doc_get_text(message, "content"),
		.stop_reason = refused ? "refusal" : doc_get_text(first, "finish_reason"),
		.usage = { doc_get_int(usage, "prompt_tokens"),
			   doc_get_int(json_object_get(usage, "prompt_tokens_details"),
				       "cached_tokens"),
			   doc_get_int(usage, "completion_tokens") },
		.from_ollama = text_is(doc_get_text(reply, "system_fingerprint"), "fp_ollama"),
	};
}

const struct wire wire_chat = {
	"/chat/completions", "Authorization: Bearer ", NULL, write_request, read_reply,
};
