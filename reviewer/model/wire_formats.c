/* The three HTTP APIs of models: how each is asked, and where its reply says what. No I/O. */
#include "reviewer/model/wire.h"

/* Chat Completions: OpenAI, Ollama, llama.cpp, vLLM and most gateways. */
static json_t *write_chat(const struct model_choice *choice, const struct question *question)
{
	json_t *request = json_pack(
		"{s:s, s:[{s:s, s:s}, {s:s, s:s}], s:{s:s, s:{s:s, s:b, s:o}}, s:s*}", "model",
		choice->model, "messages", "role", "system", "content", question->instructions,
		"role", "user", "content", buf_text(&question->prompt), "response_format", "type",
		"json_schema", "json_schema", "name", "verdict", "strict", true, "schema",
		answer_schema(), "reasoning_effort", question->effort);
	/* Hosted reasoning models reject the older name; Ollama, on plain HTTP, knows no other. */
	bool hosted = text_starts(choice->provider.base_url, "https:");

	jsonx_set_int(request, hosted ? "max_completion_tokens" : "max_tokens",
		      question->max_output_tokens);
	return request;
}

static struct wire_reply read_chat(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *first = json_array_get(json_object_get(reply, "choices"), 0);
	const json_t *message = json_object_get(first, "message");
	bool refused = json_string_length(json_object_get(message, "refusal"));

	return (struct wire_reply){
		.text = jsonx_get_text(message, "content"),
		.stop_reason = refused ? "refusal" : jsonx_get_text(first, "finish_reason"),
		.usage = { jsonx_get_int(usage, "prompt_tokens"),
			   jsonx_get_int(json_object_get(usage, "prompt_tokens_details"),
					 "cached_tokens"),
			   jsonx_get_int(usage, "completion_tokens") },
		.from_ollama = text_is(jsonx_get_text(reply, "system_fingerprint"), "fp_ollama"),
	};
}

/* OpenAI's Responses API. */
static json_t *write_responses(const struct model_choice *choice, const struct question *question)
{
	json_t *request =
		json_pack("{s:s, s:s, s:[{s:s, s:s}], s:{s:{s:s, s:s, s:b, s:o}}, s:b, s:s}",
			  "model", choice->model, "instructions", question->instructions, "input",
			  "role", "user", "content", buf_text(&question->prompt), "text", "format",
			  "type", "json_schema", "name", "verdict", "strict", true, "schema",
			  answer_schema(), "store", false, "prompt_cache_key", question->cache_key);

	jsonx_set_int(request, "max_output_tokens", question->max_output_tokens);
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

		if (text_is(jsonx_get_text(item, "type"), "message") &&
		    !text_is(jsonx_get_text(item, "phase"), "commentary"))
			return item;
	}
	return NULL;
}

static const char *stop_reason(const json_t *reply, const json_t *message)
{
	const char *cause = jsonx_get_text(json_object_get(reply, "incomplete_details"), "reason");
	const char *status = jsonx_get_text(reply, "status");
	json_t *part;
	size_t i;

	json_array_foreach (json_object_get(message, "content"), i, part)
		if (text_is(jsonx_get_text(part, "type"), "refusal"))
			return "refusal";
	if (text_is(cause, "content_filter"))
		return cause;
	if (text_is(status, "completed") && json_object_get(message, "status"))
		status = jsonx_get_text(message, "status");
	return cause && *cause ? "incomplete" : status;
}

/* Ollama's are "resp_" and at most six digits. */
static bool is_ollama_response(const char *id)
{
	return id && text_starts(id, "resp_") && strlen(id) <= 11 &&
	       !id[5 + strspn(id + 5, "0123456789")];
}

static struct wire_reply read_responses(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	const json_t *message = final_message(json_object_get(reply, "output"));

	return (struct wire_reply){
		.text = jsonx_get_text(json_array_get(json_object_get(message, "content"), 0),
				       "text"),
		.stop_reason = stop_reason(reply, message),
		.usage = { jsonx_get_int(usage, "input_tokens"),
			   jsonx_get_int(json_object_get(usage, "input_tokens_details"),
					 "cached_tokens"),
			   jsonx_get_int(usage, "output_tokens") },
		.from_ollama = is_ollama_response(jsonx_get_text(reply, "id")),
	};
}

static json_t *block(const char *text, size_t len, bool cached)
{
	return json_pack("{s:s, s:s%, s:o*}", "type", "text", "text", text, len, "cache_control",
			 cached ? json_pack("{s:s}", "type", "ephemeral") : NULL);
}

/* A cache is found only at the end of a block, so each line of the history is one. */
static json_t *user_blocks(const struct question *question)
{
	const char *text = buf_text(&question->prompt);
	json_t *blocks = json_array();

	for (size_t at = 0, len; at < question->prompt.len; at += len) {
		len = at < question->repeated_len ? strcspn(text + at, "\n") + 1
						  : question->prompt.len - at;
		json_array_append_new(blocks,
				      block(text + at, len, at + len == question->repeated_len));
	}
	return blocks;
}

/* Anthropic's Messages API. */
static json_t *write_messages(const struct model_choice *choice, const struct question *question)
{
	json_t *request = json_pack(
		"{s:s, s:[o], s:[{s:s, s:o}], s:{s:{s:s, s:o}, s:s*}}", "model", choice->model,
		"system", block(question->instructions, strlen(question->instructions), true),
		"messages", "role", "user", "content", user_blocks(question), "output_config",
		"format", "type", "json_schema", "schema", answer_schema(), "effort",
		question->effort);

	jsonx_set_int(request, "max_tokens", question->max_output_tokens);
	return request;
}

static const char *last_text(const json_t *content)
{
	for (size_t i = json_array_size(content); i-- > 0;)
		if (text_is(jsonx_get_text(json_array_get(content, i), "type"), "text"))
			return jsonx_get_text(json_array_get(content, i), "text");
	return NULL;
}

static int64_t tokens(const json_t *usage, const char *key)
{
	return jsonx_get_int(usage, key) & INT32_MAX;
}

/* Ollama's are "msg_" and 24 hexadecimal digits. */
static bool is_ollama_message(const char *id)
{
	return id && strlen(id) == 28 && strspn(id + 4, "0123456789abcdef") == 24;
}

static struct wire_reply read_messages(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	int64_t cached = tokens(usage, "cache_read_input_tokens");
	int64_t fresh =
		tokens(usage, "input_tokens") + tokens(usage, "cache_creation_input_tokens");

	return (struct wire_reply){
		.text = last_text(json_object_get(reply, "content")),
		.stop_reason = jsonx_get_text(reply, "stop_reason"),
		.usage = { fresh + cached, cached, tokens(usage, "output_tokens") },
		.from_ollama = is_ollama_message(jsonx_get_text(reply, "id")),
	};
}

const struct wire_format wire_formats[] = {
	[WIRE_CHAT] = { "/chat/completions", "Authorization: Bearer ", NULL, write_chat,
			read_chat },
	[WIRE_RESPONSES] = { "/responses", "Authorization: Bearer ", NULL, write_responses,
			     read_responses },
	[WIRE_MESSAGES] = { "/messages", "x-api-key: ", "anthropic-version: 2023-06-01",
			    write_messages, read_messages },
};
