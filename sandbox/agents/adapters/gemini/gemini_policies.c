/*
 * No hook can answer what Gemini CLI asks. So a run gives it copies of the user's policies in which
 * an "ask_user" rule allows, and has the hook match that rule. One that only Gemini CLI can match,
 * such as a regular expression, stays as it is.
 */
#include "policy/known/tools.h"
#include "sandbox/agents/adapters/gemini/gemini.h"

#define PLAIN_KEYS "toolName mcpName commandPrefix decision priority denyMessage"

static void add_names(struct strlist *names, const json_t *value)
{
	jsonx_add_texts(names, value);
	if (json_is_string(value))
		strlist_add(names, json_string_value(value));
}

static bool has_plain_names(const json_t *value, const char *signs)
{
	struct strlist names = STRLIST_INIT;
	bool plain = true;

	add_names(&names, value);
	for (size_t i = 0; i < names.count; i++)
		plain &= names.items[i][0] && !strpbrk(names.items[i], signs);
	plain &= names.count || !value;
	strlist_release(&names);
	return plain;
}

/* Any other name may be an alias or a subagent's, or cover a question that is for the user. */
static bool names_known_tools(const json_t *rule)
{
	struct strlist names = STRLIST_INIT;

	add_names(&names, json_object_get(rule, "toolName"));
	bool known = names.count || json_object_get(rule, "commandPrefix");
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		const struct agent_tool *tool = hook_format_tool(&gemini_adapter.format, name);

		known &= (tool->names && tool->class != TOOL_QUESTION) ||
			 text_starts(name, "mcp_") || text_is(name, "google_web_search");
	}
	strlist_release(&names);
	return known || jsonx_get_text(rule, "mcpName");
}

static bool is_plain(json_t *rule)
{
	const char *key;
	json_t *value;

	json_object_foreach (rule, key, value)
		if (!text_list_has(PLAIN_KEYS, key))
			return false;
	return names_known_tools(rule) && has_plain_names(json_object_get(rule, "toolName"), " ") &&
	       has_plain_names(json_object_get(rule, "mcpName"), " ") &&
	       has_plain_names(json_object_get(rule, "commandPrefix"), "*?$;&|<>");
}

/* A name of the list can have only one *. */
static void add_mcp_tool(struct buf *out, const char *server, int len, const char *tool)
{
	if (memchr(server, '*', (size_t)len) && strchr(tool, '*'))
		buf_add_text(out, TOOLS_MCP_PREFIX "* ");
	else
		buf_printf(out, TOOLS_MCP_PREFIX "%.*s" TOOLS_MCP_SEPARATOR "%s ", len, server,
			   tool);
}

/* As the hook's events name it. In mcp_SERVER_TOOL the server's name may end at any "_". */
static void add_tool(struct buf *out, const char *server, const char *name)
{
	const char *joined = text_starts(name, "mcp_") ? name + strlen("mcp_") : "";

	for (const char *end = joined; (end = strchr(end, '_')); end++)
		add_mcp_tool(out, joined, (int)(end - joined), end + 1);
	if (server)
		add_mcp_tool(out, server, (int)strlen(server), name);
	else
		buf_printf(out, "%s ", name);
}

static void add_entries(json_t *list, json_t *rule)
{
	struct strlist names = STRLIST_INIT, prefixes = STRLIST_INIT;
	bool asks = text_is(jsonx_get_text(rule, "decision"), "ask_user");
	struct buf tools = BUF_INIT, text = BUF_INIT;
	size_t at = 0;

	add_names(&names, json_object_get(rule, "toolName"));
	add_names(&prefixes, json_object_get(rule, "commandPrefix"));
	if (!names.count)
		strlist_add(&names, prefixes.count ? "run_shell_command" : "*");
	for (size_t i = 0; i < names.count; i++)
		add_tool(&tools, jsonx_get_text(rule, "mcpName"), names.items[i]);
	jsonx_dump_sorted(&text, rule);
	/* The last match decides, so the list goes by priority; at the same one, asking wins. */
	int64_t rank = 2 * jsonx_get_int(rule, "priority") + asks;
	while (at < json_array_size(list) &&
	       jsonx_get_int(json_array_get(list, at), "rank") <= rank)
		at++;
	for (size_t i = 0; i == 0 || i < prefixes.count; i++)
		json_array_insert_new(
			list, at,
			json_pack("{sssssosbsI}", "tool", tools.data, "text", text.data, "pattern",
				  prefixes.count ? json_sprintf("%s *", prefixes.items[i])
						 : json_string("*"),
				  "asks", asks, "rank", (json_int_t)rank));
	buf_release(&tools);
	buf_release(&text);
	strlist_release(&names);
	strlist_release(&prefixes);
}

/* Returns the copy's text, or NULL if the file is to stay as it is. */
static char *read_policy(json_t *list, const char *path)
{
	json_t *policy = settings_read(path, ERROR_IGNORED), *rule, *value;
	struct buf text = BUF_INIT;
	bool changed = false;
	const char *key;
	size_t i;

	json_array_foreach (json_object_get(policy, "rule"), i, rule) {
		if (!is_plain(rule))
			continue;
		add_entries(list, rule);
		if (text_is(jsonx_get_text(rule, "decision"), "ask_user")) {
			jsonx_set_text(rule, "decision", "allow");
			changed = true;
		}
	}
	json_object_foreach (changed ? policy : NULL, key, value) {
		jsonx_quote(&text, key);
		buf_add_char(&text, '=');
		settings_dump_toml(&text, value);
		buf_add_char(&text, '\n');
	}
	json_decref(policy);
	return changed ? buf_take(&text) : NULL;
}

int gemini_policies_take_over(struct agent_setup *setup, json_t *settings, struct error *err)
{
	json_t *list = json_array(), *paths = json_array();
	struct strlist files = STRLIST_INIT;
	const char *path = "";
	bool changed = false;

	/* Either takes the place of the user's folder. */
	if (!json_array_size(json_object_get(settings, "policyPaths")) &&
	    !adapter_find_option(setup, "--policy"))
		preset_add_paths(&setup->preset, "ask_rules", &files);
	for (size_t i = 0; i < files.count && path; i++) {
		char *copy = read_policy(list, files.items[i]);

		changed |= copy != NULL;
		path = copy ? adapter_add_file(setup, "toml", copy, err) : files.items[i];
		json_array_append_new(paths, path ? jsonx_text(path) : NULL);
	}
	if (changed)
		json_object_set(settings, "policyPaths", paths);
	int rc = !path ? -1 : changed ? adapter_add_ask_rules(setup, json_incref(list), err) : 0;
	json_decref(list);
	json_decref(paths);
	strlist_release(&files);
	return rc;
}
