/* Gemini CLI's hook events and transcript rows, as the shared ones. */
#include "sandbox/agents/adapters/gemini/gemini.h"

#include "policy/known/tools.h"

#define CONTEXT_END "</hook_context>"

const struct event_type gemini_events[] = {
	{ "SessionStart", EVENT_START },     { "BeforeAgent", EVENT_PROMPT },
	{ "BeforeTool", EVENT_BEFORE_TOOL }, { "AfterTool", EVENT_AFTER_TOOL },
	{ "AfterAgent", EVENT_STOP },        { 0 },
};

static const char *shared_name(const char *name)
{
	const struct event_type *own = gemini_events, *shared = event_types;

	while (own->name && !text_is(own->name, name))
		own++;
	while (shared->name && shared->kind != own->kind)
		shared++;
	return shared->name;
}

/* Gemini CLI puts what hooks said before a prompt, and each @file's content after it. */
static char *own_words(const char *prompt)
{
	const char *end =
		text_starts(prompt, "<hook_context>") ? strstr(prompt, CONTEXT_END) : NULL;

	if (end)
		prompt = end + strlen(CONTEXT_END) + strspn(end + strlen(CONTEXT_END), "\n");
	end = strstr(prompt, "\n--- Content from referenced files ---");
	return mem_strndup(prompt, end ? (size_t)(end - prompt) : strlen(prompt));
}

static void rename_member(json_t *object, const char *from, const char *to)
{
	json_object_set(object, to, json_object_get(object, from));
	json_object_del(object, from);
}

/* `replace` searches the workspace for a relative path that is not there. */
static bool is_searched_for(const char *path, const char *cwd)
{
	char *whole = path && cwd && path[0] != '/' ? path_resolve(cwd, path) : NULL;
	bool missing = whole && access(whole, F_OK) < 0;

	free(whole);
	return missing;
}

static void read_call(json_t *event)
{
	const char *tool = jsonx_get_text(event, "tool_name");
	const json_t *mcp = json_object_get(event, "mcp_context");
	const char *server = jsonx_get_text(mcp, "server_name"),
		   *name = jsonx_get_text(mcp, "tool_name");
	json_t *input = json_object_get(event, "tool_input");
	const char *prompt = jsonx_get_text(input, "prompt");
	const char *url = prompt ? strstr(prompt, "://") : NULL;

	if (server && name) {
		json_object_set_new(
			event, "tool_name",
			json_sprintf(TOOLS_MCP_PREFIX "%s" TOOLS_MCP_SEPARATOR "%s", server, name));
	} else if (text_is(tool, "run_shell_command")) {
		json_object_del(input, "workdir");
		rename_member(input, "dir_path", "workdir");
	} else if (text_is(tool, "web_fetch") && url && !json_object_get(input, "url")) {
		while (url > prompt && isalpha((unsigned char)url[-1]))
			url--;
		json_object_set_new(input, "url", jsonx_bytes(url, strcspn(url, " \t\r\n")));
	} else if (text_is(tool, "replace") && is_searched_for(jsonx_get_text(input, "file_path"),
							       jsonx_get_text(event, "cwd"))) {
		rename_member(input, "file_path", "name_to_search_for");
	}
	adapter_set_call_id(event, &gemini_adapter.format);
}

void gemini_read_event(json_t *event)
{
	const char *prompt = jsonx_get_text(event, "prompt");
	char *words = prompt ? own_words(prompt) : NULL;

	jsonx_set_text(event, "hook_event_name",
		       shared_name(jsonx_get_text(event, "hook_event_name")));
	jsonx_set_text(event, "prompt", words);
	json_object_set(event, "tool_response", jsonx_get_in(event, "tool_response", "llmContent"));
	read_call(event);
	free(words);
}

void gemini_write_reply(json_t *reply)
{
	json_t *specific = json_object_get(reply, "hookSpecificOutput");

	if (text_is(jsonx_get_text(specific, "permissionDecision"), "deny")) {
		jsonx_set_text(reply, "decision", "deny");
		jsonx_set_text(reply, "reason",
			       jsonx_get_text(specific, "permissionDecisionReason"));
		json_object_del(reply, "hookSpecificOutput");
	}
}

/* Quotes within a string are escaped, so these marks are found only outside one. */
enum row_kind gemini_classify_row(const char *line)
{
	if (strstr(line, "\"type\":\"gemini\""))
		return ROW_EVIDENCE;
	return strstr(line, "\"type\":\"user\"") ? ROW_WORDS : ROW_IGNORED;
}

void gemini_read_row(struct conversation *conversation, const json_t *row)
{
	const json_t *content = json_object_get(row, "content");
	const char *type = jsonx_get_text(row, "type");
	const char *text = json_is_array(content)
				   ? jsonx_get_text(json_array_get(content, 0), "text")
				   : json_string_value(content);

	if (text_is(type, "gemini")) {
		conversation_add_reply(conversation, text);
	} else if (text && text_is(type, "user")) {
		char *words = own_words(text);

		if (!conversation_is_tagged(words))
			conversation_add_words(conversation, words);
		free(words);
	}
}
