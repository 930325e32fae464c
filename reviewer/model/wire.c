#include "reviewer/model/wire.h"

#include "policy/mask.h"

enum { SETTING_SECRET_MIN_BYTES = 8 };

/* What an adapter finds in a reply. Strings are borrowed from it. */
struct wire_reply {
	const char *text;
	const char *stop_reason; /* in the API's own words; NULL if it gave none */
	struct usage usage;
	bool from_ollama;
};

struct wire_format {
	const char *path;         /* below the provider's base URL */
	const char *key_prefix;   /* of the header that carries the key */
	const char *fixed_header; /* or NULL */
	json_t *(*request)(const struct model_choice *choice, const struct question *question);
	/* Reads a reply that has status 200 and no error. */
	struct wire_reply (*read)(const json_t *reply);
};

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

static const struct wire_format wire_formats[] = {
	[WIRE_CHAT] = { "/chat/completions", "Authorization: Bearer ", NULL, write_chat,
			read_chat },
	[WIRE_RESPONSES] = { "/responses", "Authorization: Bearer ", NULL, write_responses,
			     read_responses },
	[WIRE_MESSAGES] = { "/messages", "x-api-key: ", "anthropic-version: 2023-06-01",
			    write_messages, read_messages },
};

/* An error's type or code that says more than its status, which is often 429 or 500. */
static const struct {
	const char *name;
	enum answer_state state;
} known_errors[] = {
	{ "insufficient_quota", ANSWER_BROKEN },
	{ "credit_balance_exhausted", ANSWER_BROKEN },
	{ "organization_spend_limit_exceeded", ANSWER_BROKEN },
	{ "project_spend_limit_exceeded", ANSWER_BROKEN },
	{ "organization_usage_limit_exceeded", ANSWER_BROKEN },
	{ "enforced_spend_limit_reached", ANSWER_BROKEN },
	{ "billing_error", ANSWER_BROKEN },
	{ "invalid_api_key", ANSWER_BROKEN },
	{ "model_not_found", ANSWER_BROKEN },
	{ "context_length_exceeded", ANSWER_REJECTED },
	{ "exceed_context_size_error", ANSWER_REJECTED },
	{ "invalid_prompt", ANSWER_REJECTED },
};

static void write_url(const struct config_provider *provider, struct buf *url)
{
	const char *name;
	json_t *value;

	buf_add_text(url, provider->base_url);
	while (text_ends(buf_text(url), "/"))
		buf_set_len(url, url->len - 1);
	/* Anthropic's clients write their base URL without the version, OpenAI's with it. */
	if (provider->wire_api == WIRE_MESSAGES && !text_ends(buf_text(url), "/v1"))
		buf_add_text(url, "/v1");
	buf_add_text(url, wire_formats[provider->wire_api].path);
	json_object_foreach ((json_t *)provider->query_params, name, value)
		if (json_is_string(value))
			transport_add_query(url, name, json_string_value(value));
}

/* Takes header, which replaces an earlier one of its name. */
static void set_header(struct strlist *headers, char *header)
{
	for (size_t i = 0; i < headers->count; i++) {
		if (strncasecmp(headers->items[i], header, strcspn(header, ":") + 1) == 0) {
			free(headers->items[i]);
			headers->items[i] = header;
			return;
		}
	}
	strlist_take(headers, header);
}

/* The headers that come from the user's settings, any of which may hold a credential. */
static void add_user_headers(const struct model_choice *choice, struct strlist *headers)
{
	const char *name, *text;
	json_t *value;

	if (choice->bearer_token)
		set_header(headers, mem_printf("Authorization: Bearer %s", choice->bearer_token));
	for (text = choice->header_lines; text && *(text += strspn(text, " \r\n"));) {
		size_t len = strcspn(text, "\r\n");

		if (memchr(text, ':', len))
			set_header(headers, mem_strndup(text, len));
		text += len;
	}
	json_object_foreach ((json_t *)choice->provider.http_headers, name, value)
		if ((text = json_string_value(value)))
			set_header(headers, mem_printf("%s: %s", name, text));
	json_object_foreach ((json_t *)choice->provider.env_http_headers, name, value)
		if ((text = json_string_value(value)) && (text = getenv(text)) && *text)
			set_header(headers, mem_printf("%s: %s", name, text));
}

void wire_write(const struct model_choice *choice, const struct question *question, struct buf *url,
		struct strlist *headers, struct buf *body)
{
	const struct wire_format *format = &wire_formats[choice->provider.wire_api];
	json_t *request = mem_checked(format->request(choice, question));

	write_url(&choice->provider, url);
	if (choice->key)
		strlist_take(headers, mem_printf("%s%s", format->key_prefix, choice->key));
	if (format->fixed_header)
		strlist_add(headers, format->fixed_header);
	add_user_headers(choice, headers);
	jsonx_dump(body, request);
	json_decref(request);
}

static enum answer_state classify(const struct transport_reply *reply, const json_t *error)
{
	const char *detail = jsonx_get_text(json_object_get(error, "details"), "error_code");
	int status = reply->status;

	for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
		const char *name = known_errors[i].name;

		if (text_is(name, jsonx_get_text(error, "type")) ||
		    text_is(name, jsonx_get_text(error, "code")) || text_is(name, detail))
			return known_errors[i].state;
	}
	if (reply->should_retry)
		return reply->should_retry > 0 ? ANSWER_TRANSIENT : ANSWER_BROKEN;
	if (status == 200 || status == 408 || status == 409 || status == 429 || status >= 500)
		return ANSWER_TRANSIENT;
	return status == 400 || status == 413 || status == 422 ? ANSWER_REJECTED : ANSWER_BROKEN;
}

static void hide(struct buf *text, const char *secret)
{
	const char *rest = buf_text(text);
	struct buf out = BUF_INIT;

	for (const char *at; (at = strstr(rest, secret)); rest = at + strlen(secret))
		buf_printf(&out, "%.*s%s", (int)(at - rest), rest, MASK_TEXT);
	buf_add_text(&out, rest);
	buf_release(text);
	*text = out;
}

/* Providers quote a key that they reject. It need not look like one, and may be in any header. */
static void hide_credentials(struct buf *text, const struct model_choice *choice)
{
	struct strlist headers = STRLIST_INIT;
	const char *name;
	json_t *value;

	if (choice->key)
		hide(text, choice->key);
	add_user_headers(choice, &headers);
	for (size_t i = 0; i < headers.count; i++) {
		/* The whole value, and then what follows each word, such as "Bearer". */
		for (const char *at = strchr(headers.items[i], ':'); at; at = strchr(at + 1, ' '))
			if (at[1] != ' ' && strlen(at + 1) >= SETTING_SECRET_MIN_BYTES)
				hide(text, at + 1);
	}
	json_object_foreach ((json_t *)choice->provider.query_params, name, value)
		if (json_string_length(value) >= SETTING_SECRET_MIN_BYTES)
			hide(text, json_string_value(value));
	strlist_release(&headers);
}

static void read_error(const struct model_choice *choice, const struct transport_reply *reply,
		       const json_t *error, struct answer *answer)
{
	const char *message =
		json_is_string(error) ? json_string_value(error) : jsonx_get_text(error, "message");
	struct buf safe = BUF_INIT;

	buf_add_text(&safe, message ? message : "");
	hide_credentials(&safe, choice);
	answer_fail(answer, classify(reply, error), "HTTP %d%s%s", reply->status,
		    safe.len ? ": " : "", buf_text(&safe));
	answer->retry_after_ms = reply->retry_after_ms;
	buf_release(&safe);
}

/* Whether a count is one below, or a few above, a multiple of step. */
static bool is_near_multiple(int64_t tokens, int64_t step)
{
	return tokens >= 1000 && (tokens + 1) % step <= 9;
}

/*
 * Ollama drops the start of a prompt that exceeds its context, and says nothing. It then counts as
 * many tokens as the context holds, or half as many and a few: too round, or too few. A gateway
 * may hide that it is Ollama, so other servers are judged too, on stronger evidence.
 */
static bool was_truncated(const struct question *question, const struct wire_reply *reply)
{
	int64_t bytes = (int64_t)(strlen(question->instructions) + question->prompt.len);
	int64_t tokens = reply->usage.input_tokens & INT32_MAX;

	if (reply->from_ollama)
		return tokens > 0 &&
		       ((tokens + 1) % 1024 <= 1 || tokens < bytes / 8 ||
			((is_near_multiple(tokens, 1024) || is_near_multiple(tokens, 500)) &&
			 tokens < bytes * 2 / 9));
	return (is_near_multiple(tokens, 1024) && tokens < bytes / 5) ||
	       (tokens >= 2048 && (tokens & (tokens - 1)) == 0 && tokens < question->tokens);
}

static void read_success(const struct question *question, struct wire_reply reply,
			 struct answer *answer)
{
	answer->usage = reply.usage;
	if (was_truncated(question, &reply))
		answer_fail(answer, ANSWER_REJECTED,
			    "the server read only part of the prompt; raise its context "
			    "(OLLAMA_CONTEXT_LENGTH), or set auto_review.context_window to it");
	else
		answer_read(answer, reply.stop_reason, reply.text);
}

void wire_read(const struct model_choice *choice, const struct question *question,
	       const struct transport_reply *reply, struct answer *answer)
{
	if (reply->status == 0) {
		answer_fail(answer, reply->permanent ? ANSWER_BROKEN : ANSWER_TRANSIENT, "%s",
			    reply->failure);
		return;
	}
	json_t *json = jsonx_parse(buf_text(reply->body), reply->body->len, ERROR_IGNORED);
	json_t *error = json_object_get(json, "error");
	if (reply->status != 200 || (error && !json_is_null(error)))
		read_error(choice, reply, error ? error : json, answer);
	else
		read_success(question, wire_formats[choice->provider.wire_api].read(json), answer);
	json_decref(json);
}
