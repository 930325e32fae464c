#include "policy/rules/rules.h"
#include "sandbox/agents/adapters/codex/codex.h"

/* With no sandbox of its own it asks before a forced rm, and any MCP tool that may write. */
bool codex_ask_rules_unbidden(const struct event *event)
{
	const char *command = jsonx_get_text(event->input, "command");

	if (!text_is(event->tool, "Bash") || !command)
		return true;
	for (const char *at = command; (at = strstr(at, "rm")); at++)
		if ((at == command || !isalnum((unsigned char)at[-1])) &&
		    !isalnum((unsigned char)at[2]))
			return true;
	return false;
}

static void add_prefix_rules(json_t *list, const char *path)
{
	struct rules *rules = rules_new();
	/* Codex reports a broken file itself. */
	json_t *all = load_rules_file(rules, path, NULL, ERROR_IGNORED) == 0 ? rules_describe(rules)
									     : NULL;
	json_t *rule;
	size_t i;

	json_array_foreach (all, i, rule) {
		json_t *words = json_object_get(rule, "pattern");
		const char *why = jsonx_get_text(rule, "justification");
		struct buf text = BUF_INIT;

		if (!words || !text_is(jsonx_get_text(rule, "decision"), "prompt"))
			continue;
		buf_add_text(&text, "commands that start with ");
		jsonx_dump(&text, words);
		buf_printf(&text, "%s%s", why ? ": " : "", why ? why : "");
		json_array_append_new(list, json_pack("{sssosO}", "tool", "Bash", "text",
						      jsonx_text(text.data), "words", words));
		buf_release(&text);
	}
	json_decref(all);
	rules_free(rules);
}

/* tool is NULL for the server's default. Codex turns the other signs of a name into "_". */
static void add_mode(json_t *list, const char *server, const char *tool, const char *mode)
{
	if (!text_list_has("prompt writes", mode))
		return;
	char *name = mem_printf("mcp__%s__%s", server, tool ? tool : "*");
	char *text = mem_printf("%s has the approval mode %s", name, mode);
	for (char *c = name; *c; c++)
		*c = isalnum((unsigned char)*c) || *c == '*' ? *c : '_';
	json_array_append_new(list, json_pack("{ssso}", "tool", name, "text", jsonx_text(text)));
	free(name);
	free(text);
}

static void add_servers(json_t *list, json_t *servers)
{
	const char *name, *tool;
	json_t *server, *table;

	json_object_foreach (servers, name, server) {
		add_mode(list, name, NULL, jsonx_get_text(server, "default_tools_approval_mode"));
		json_object_foreach (json_object_get(server, "tools"), tool, table)
			add_mode(list, name, tool, jsonx_get_text(table, "approval_mode"));
	}
}

/* All apps are tools of one server, under names that the settings do not give. */
static void add_apps(json_t *list, json_t *apps)
{
	const char *name, *tool;
	json_t *app, *table;

	json_object_foreach (apps, name, app) {
		add_mode(list, "codex_apps", NULL,
			 jsonx_get_text(app, "default_tools_approval_mode"));
		json_object_foreach (json_object_get(app, "tools"), tool, table)
			add_mode(list, "codex_apps", NULL, jsonx_get_text(table, "approval_mode"));
	}
}

json_t *codex_ask_rules_read(const struct preset *preset, json_t *given)
{
	struct strlist files = STRLIST_INIT;
	json_t *list = json_array(), *layers = json_pack("[O]", given), *layer, *plugin;
	const char *name;
	size_t i;

	preset_add_paths(preset, "ask_rules", &files);
	for (i = 0; i < files.count; i++) {
		if (text_ends(files.items[i], ".rules"))
			add_prefix_rules(list, files.items[i]);
		else
			json_array_append_new(layers, settings_read(files.items[i], ERROR_IGNORED));
	}
	json_array_foreach (layers, i, layer) {
		add_servers(list, json_object_get(layer, "mcp_servers"));
		add_apps(list, json_object_get(layer, "apps"));
		json_object_foreach (json_object_get(layer, "plugins"), name, plugin)
			add_servers(list, json_object_get(plugin, "mcp_servers"));
	}
	json_decref(layers);
	strlist_release(&files);
	return list;
}
