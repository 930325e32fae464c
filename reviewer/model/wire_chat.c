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

/*
 * Ollama drops the start of a prompt that exceeds its context, and says nothing. It then counts
 * as many tokens as the context holds, or half as many and a few: too round, or too few.
 */
static bool was_cut_by_ollama(const struct question *question, const json_t *reply, int64_t tokens)
{
	int64_t bytes = (int64_t)(strlen(question->instructions) + question->prompt->len);

	if (tokens <= 0 || !text_is(doc_get_text(reply, "system_fingerprint"), "fp_ollama"))
		return false;
	return tokens % 1024 == 0 || (tokens % 1024 <= 8 && tokens < bytes * 2 / 9) ||
	       tokens < bytes / 8;
}

static void read_reply(const struct question *question, const json_t *reply, struct answer *answer)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *first = json_array_get(json_object_get(reply, "choices"), 0);
	const json_t *message = json_object_get(first, "message");
	const char *ending = doc_get_text(first, "finish_reason");

	answer->usage = (struct usage){
		doc_get_int(usage, "prompt_tokens"),
		doc_get_int(json_object_get(usage, "prompt_tokens_details"), "cached_tokens"),
		doc_get_int(usage, "completion_tokens"),
	};
	if (json_string_length(json_object_get(message, "refusal")) ||
	    text_is(ending, "content_filter"))
		wire_refused(answer);
	else if (was_cut_by_ollama(question, reply, answer->usage.input_tokens))
		answer_fail(
			answer, ANSWER_UNFIT,
			"Ollama read only part of the prompt; raise OLLAMA_CONTEXT_LENGTH, or set "
			"auto_review.context_window to it");
	else if (text_is(ending, "length"))
		wire_cut_short(answer);
	else
		answer_parse(answer, doc_get_text(message, "content"));
}

const struct wire wire_chat = {
	"/chat/completions", "Authorization: Bearer ", NULL, write_request, read_reply,
};
