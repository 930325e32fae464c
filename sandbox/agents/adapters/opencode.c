/* OpenCode has no hook commands, so a plugin calls approvd's hook as Claude Code would. */
#include "embedded/sandbox.h"
#include "sandbox/agents/adapter.h"

#define CONFIG_VARIABLE "OPENCODE_CONFIG_CONTENT"
#define VALUED_OPTIONS                                                                       \
	"-m --model -s --session --agent --command --format -f --file --title --dir --port " \
	"--variant --log-level --prompt --hostname"
/* Those of version 2 that take no --standalone. */
#define OWN_SERVER_COMMANDS "acp serve uninstall update upgrade"

static const struct agent_tool tools[] = {
	{ "bash shell", TOOL_SHELL, "command" },
	{ "write edit", TOOL_EDIT, "filePath" },
	{ "apply_patch patch", TOOL_PATCH, "patchText" },
	{ "read lsp", TOOL_READ, "filePath" },
	{ "glob grep", TOOL_READ, "path" },
	{ "webfetch", TOOL_FETCH, "url" },
	{ "question plan_enter plan_exit", TOOL_QUESTION, NULL },
	{ "execute invalid skill subagent task todowrite", TOOL_INTERNAL, NULL },
	{ 0 },
};

static const char *const plugin_sources[] = {
	embedded_sandbox_agents_adapters_opencode_plugin_js,
	embedded_sandbox_agents_adapters_opencode_reporter_js,
	embedded_sandbox_agents_adapters_opencode_ask_rules_js,
	embedded_sandbox_agents_adapters_opencode_version1_js,
	embedded_sandbox_agents_adapters_opencode_version2_js,
	NULL,
};

/* It has no sandbox. A permission request comes from one of its "ask" rules. */
static bool stands_alone(const struct event *event)
{
	return event->kind != EVENT_PERMISSION;
}

/* OpenCode starts only if each folder of its settings has a .gitignore, or can be given one. */
static void fill_ignore_files(struct agent_setup *setup)
{
	/* What it would write there itself. */
	static const char ignored[] =
		"node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n";
	struct strlist folders = STRLIST_INIT;
	char *above = mem_strdup(setup->preset.cwd);

	preset_add_paths(&setup->preset, "configs", &folders);
	for (; *above; *strrchr(above, '/') = '\0')
		strlist_take(&folders, path_resolve(above, ".opencode"));
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];

		if (access(folder, F_OK) < 0 && !strlist_has(&setup->agent->folders, folder))
			continue;
		char *path = path_resolve(folder, ".gitignore");
		struct stat status;
		struct file_edit *edit =
			lstat(path, &status) < 0 && errno == ENOENT &&
					(access(folder, W_OK) == 0 || errno == ENOENT)
				? file_edits_open(&setup->agent->files, path, ERROR_IGNORED)
				: NULL;
		if (edit)
			file_edit_set(edit, mem_strdup(ignored));
		free(path);
	}
	strlist_release(&folders);
	free(above);
}

/* OpenCode ignores a plugin that fails to load, so only the plugin lifts this denial. */
static int add_config(struct agent_setup *setup, json_t *config, struct error *err)
{
	const char *blanket = jsonx_get_text(config, "permission");
	struct buf text = BUF_INIT;

	if (blanket)
		json_object_set_new(config, "permission", json_pack("{ss}", "*", blanket));
	if (!json_object_get(config, "plugin"))
		json_object_set_new(config, "plugin", json_array());
	if (!jsonx_table(config, "permission") || !json_is_array(json_object_get(config, "plugin")))
		return error_set(err, CONFIG_VARIABLE ": permission or plugin has the wrong type");
	preset_apply_settings(&setup->preset, setup->agent, config);
	jsonx_set_text(jsonx_table(config, "permission"), "**", "deny");
	char *source = plugin_join(plugin_sources);
	const char *file =
		adapter_add_file(setup, "plugin/index.js",
				 plugin_make_text(source, &setup->hook, setup->timeout_s), err);
	free(source);
	if (!file)
		return -1;
	/* Version 2 takes only a folder. */
	char *path = path_resolve(file, "..");
	if (!jsonx_has_text(json_object_get(config, "plugin"), path))
		json_array_append_new(json_object_get(config, "plugin"), jsonx_text(path));
	free(path);
	buf_add_text(&text, CONFIG_VARIABLE "=");
	jsonx_dump(&text, config);
	strlist_take(&setup->agent->env, buf_take(&text));
	return 0;
}

/* `opencode run` joins its words, and quotes those that hold a space. */
static char *join_prompt(char *const *words)
{
	struct buf prompt = BUF_INIT;

	for (; *words; words++) {
		const char *quote = strchr(*words, ' ') ? "\"" : "";

		buf_printf(&prompt, "%s%s", prompt.len ? " " : "", quote);
		for (const char *c = *words; *c; c++) {
			buf_add_text(&prompt, *c == '"' && *quote ? "\\" : "");
			buf_add_char(&prompt, *c);
		}
		buf_add_text(&prompt, quote);
	}
	return buf_take(&prompt);
}

/* A wrapper shows no version. The service writes these settings the first time that it starts. */
static bool has_service(const struct agent_setup *setup)
{
	char *settings = path_resolve(setup->preset.folder, "service.json");
	bool found =
		setup->version.text[0] ? setup->version.major >= 2 : access(settings, F_OK) == 0;

	free(settings);
	return found;
}

/* Version 2 would hand its work to a background service, which may be outside, and outlives it. */
static void add_arguments(struct agent_setup *setup, const char *command)
{
	struct strlist *argv = &setup->agent->argv;
	size_t i;

	for (i = 0; !adapter_options_end(setup->args, i); i++)
		strlist_add(argv, setup->args[i]);
	if (has_service(setup) && !text_list_has(OWN_SERVER_COMMANDS, command) &&
	    !adapter_find_option(setup, "--standalone"))
		strlist_add(argv, "--standalone");
	strlist_add_all(argv, setup->args + i);
}

static bool has_false_value(char *const *args)
{
	for (size_t i = 0; !adapter_options_end(args, i); i++)
		if (text_is(args[i], "--standalone") &&
		    text_list_has("false no n off 0", args[i + 1]))
			return true;
	return false;
}

static int read_command(struct agent_setup *setup, struct error *err)
{
	struct strlist operands = STRLIST_INIT;
	int rc = adapter_refuse_options(setup, "--pure --attach --server --service --no-standalone",
					err);
	const char *standalone = adapter_find_option(setup, "--standalone");

	adapter_add_operands(setup, VALUED_OPTIONS, &operands);
	const char *command = operands.count ? operands.items[0] : NULL;
	if (text_list_has("attach pair service", command))
		rc = error_set(err,
			       "opencode %s is for a server outside the sandbox; use it without "
			       "approvd run",
			       command);
	if (standalone && (strchr(standalone, '=') || has_false_value(setup->args)))
		rc = error_set(err, "opencode runs standalone here; leave out --standalone");
	add_arguments(setup, command);
	if (text_is(command, "run")) {
		setup->agent->unattended = !adapter_find_option(setup, "-i --interactive");
		free(setup->agent->prompt);
		setup->agent->prompt = join_prompt(operands.items + 1);
	}
	strlist_release(&operands);
	return rc;
}

static int start_opencode(struct agent_setup *setup, struct error *err)
{
	const char *given = getenv(CONFIG_VARIABLE);
	json_t *config = settings_parse_json(given ? given : "", err);
	int rc = config ? read_command(setup, err) : error_wrap(err, CONFIG_VARIABLE);

	if (rc == 0)
		rc = add_config(setup, config, err);
	fill_ignore_files(setup);
	strlist_add_all(&setup->agent->env,
			(char *[]){ "OPENCODE_PURE=0", "OPENCODE_DISABLE_AUTOUPDATE=1", NULL });
	json_decref(config);
	return rc;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	char *source = plugin_join(plugin_sources);
	int rc = plugin_plan_install(edits, folder, "plugins/approvd.js", source, hook, err);

	free(source);
	return rc;
}

/* OpenCode's settings name a variable as {env:NAME}. */
static void add_expanded(struct buf *out, const char *text)
{
	for (const char *at; (at = strstr(text, "{env:")) && strchr(at, '}');
	     text = strchr(at, '}') + 1) {
		char *name = mem_strndup(at + 5, strcspn(at + 5, "}"));

		buf_printf(out, "%.*s%s", (int)(at - text), text, getenv(name) ? getenv(name) : "");
		free(name);
	}
	buf_add_text(out, text);
}

static void set_expanded(json_t *env, const char *vendor, const char *suffix, const char *text)
{
	char *name = mem_printf("%s_%s", vendor, suffix);
	struct buf value = BUF_INIT;

	if (text && !strstr(text, "{file:")) {
		add_expanded(&value, text);
		jsonx_set_text(env, name, buf_text(&value));
	}
	buf_release(&value);
	free(name);
}

/* Version 2 also has "providers", with "settings" for "options" and the headers beside them. */
static void read_vendor(json_t *env, const char *vendor, const json_t *settings, const char *name)
{
	json_t *provider = jsonx_get_in(settings, "providers", name), *value;
	json_t *options =
		provider ? json_object_get(provider, "settings")
			 : json_object_get(jsonx_get_in(settings, "provider", name), "options");
	const char *url = jsonx_get_text(options, "baseURL"), *header;
	struct buf lines = BUF_INIT;

	json_object_foreach (json_object_get(provider ? provider : options, "headers"), header,
			     value)
		if (json_is_string(value))
			buf_printf(&lines, "%s: %s\n", header, json_string_value(value));
	set_expanded(env, vendor, "CUSTOM_HEADERS", lines.data);
	set_expanded(env, vendor, "BASE_URL", url);
	/* With a URL that is not known here, the key is not borrowed. */
	set_expanded(env, vendor, "API_KEY",
		     url && strstr(url, "{file:") ? "" : jsonx_get_text(options, "apiKey"));
	buf_release(&lines);
}

static void find_api(json_t *api, json_t *settings, const struct preset *preset, char *const *argv)
{
	const char *content = getenv(CONFIG_VARIABLE);
	json_t *env = jsonx_table(api, "env");

	(void)preset;
	(void)argv;
	settings_merge(settings, settings_parse_json(content ? content : "", ERROR_IGNORED));
	read_vendor(env, "ANTHROPIC", settings, "anthropic");
	read_vendor(env, "OPENAI", settings, "openai");
}

const struct adapter opencode_adapter = {
	.format.name = "opencode",
	.format.tools = tools,
	.format.takes_plain_allow = true,
	.format.takes_stop = true,
	.format.stands_alone = stands_alone,
	.start = start_opencode,
	.install = install,
	.find_api = find_api,
};
