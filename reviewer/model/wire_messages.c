/* Anthropic's Messages API. */
#include "policy/base/text.h"
#include "reviewer/model/wire.h"

static json_t *block(const char *text, size_t len, bool cached)
{
	return json_pack("{s:s, s:s%, s:o*}", "type", "text", "text", text, len, "cache_control",
			 cached ? json_pack("{s:s}", "type", "ephemeral") : NULL);
}

/* A cache is found only at the end of a block, so each line of the history is one. */
static json_t *user_blocks(const struct question *question)
{
	const char *text = buf_text(question->prompt);
	json_t *blocks = json_array();

	for (size_t at = 0, len; at < question->prompt->len; at += len) {
		len = at < question->repeated_len ? strcspn(text + at, "\n") + 1
						  : question->prompt->len - at;
		json_array_append_new(blocks,
				      block(text + at, len, at + len == question->repeated_len));
	}
	return blocks;
}

static json_t *write_request(const struct model_choice *choice, const struct question *question)
{
	json_t *request = json_pack(
		"{s:s, s:[o], s:[{s:s, s:o}], s:{s:{s:s, s:o}, s:s*}}", "model", choice->model,
		"system", block(question->instructions, strlen(question->instructions), true),
		"messages", "role", "user", "content", user_blocks(question), "output_config",
		"format", "type", "json_schema", "schema", answer_schema(), "effort",
		question->effort);

	doc_set_int(request, "max_tokens", question->max_output_tokens);
	return request;
}

static const char *last_text(const json_t *content)
{
	for (size_t i = json_array_size(content); i-- > 0;)
		if (text_is(doc_get_text(json_array_get(content, i), "type"), "text"))
			return doc_get_text(json_array_get(content, i), "text");
	return NULL;
}

static int64_t tokens(const json_t *usage, const char *key)
{
	return doc_get_int(usage, key) & INT32_MAX;
}

/* Ollama's are "msg_" and 24 hexadecimal digits. */
static bool is_ollama_id(const char *id)
{
	return id && strlen(id) == 28 && strspn(id + 4, "0123456789abcdef") == 24;
}

static struct wire_reply read_reply(const json_t *reply)
{
	const json_t *usage = json_object_get(reply, "usage");
	int64_t cached = tokens(usage, "cache_read_input_tokens");
	int64_t fresh =
		tokens(usage, "input_tokens") + tokens(usage, "cache_creation_input_tokens");

	return (struct wire_reply){
		.text = last_text(json_object_get(reply, "content")),
		.stop_reason = doc_get_text(reply, "stop_reason"),
		.usage = { fresh + cached, cached, tokens(usage, "output_tokens") },
		.from_ollama = is_ollama_id(doc_get_text(reply, "id")),
	};
}

const struct wire wire_messages = {
	"/messages", "x-api-key: ", "anthropic-version: 2023-06-01", write_request, read_reply,
};
