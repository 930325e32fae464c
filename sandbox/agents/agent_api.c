#include "sandbox/agents/agent_api.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/agents/settings.h"
#include "sandbox/agents/startup.h"

#include <unistd.h>

enum { PROC_FILE_MAX_BYTES = 8 << 20 };

/* With any of these, Claude Code signs in or connects in a way that only it knows. */
static const char *const claude_client_variables[] = {
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX",  "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_MANTLE",  "CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET",
};

/* Takes layer, which may be NULL. */
static void merge(json_t *settings, json_t *layer)
{
	json_object_update_recursive(settings, layer);
	json_decref(layer);
}

/* Takes path. The agent reports a broken file itself. */
static void merge_file(json_t *settings, char *path)
{
	struct error ignored;

	merge(settings, settings_read(path, &ignored));
	free(path);
}

static void merge_files(json_t *settings, const struct preset *preset, const char *key)
{
	struct strlist files = STRLIST_INIT;

	preset_add_paths(preset, key, &files);
	for (size_t i = 0; i < files.count; i++)
		merge_file(settings, mem_strdup(files.items[i]));
	strlist_release(&files);
}

static const char *variable(const json_t *env, const char *name)
{
	const char *value = doc_get_text(env, name) ? doc_get_text(env, name) : getenv(name);

	return value && *value ? value : NULL;
}

static void read_claude(json_t *api, json_t *settings, const struct preset *preset,
			char *const *argv)
{
	json_t *project = json_object(), *env, *theirs;
	const char *given = "{}", *value;
	struct error ignored;
	bool redirected, needs_client = false;

	for (size_t i = 0; !startup_ends(argv, i); i++)
		if ((value = startup_value(argv, &i, "--settings", 0)))
			given = value;
	merge(settings, settings_read_argument(given, preset->cwd, &ignored));
	merge_files(settings, preset, "managed");
	merge_files(project, preset, "project_settings");
	env = json_object_get(settings, "env");
	theirs = json_object_get(project, "env");
	redirected = json_object_get(theirs, "ANTHROPIC_BASE_URL");
	for (size_t i = 0; i < COUNT_OF(claude_client_variables); i++) {
		value = variable(env, claude_client_variables[i]);
		needs_client |= value && !text_is(value, "0") && !text_is(value, "false");
		redirected |= json_object_get(theirs, claude_client_variables[i]) != NULL;
	}
	/* The key may be meant for the project's gateway, so the vendor's API is no safe default.
	 */
	if (redirected && !needs_client && !variable(env, "ANTHROPIC_BASE_URL"))
		doc_set_text(
			api, "problem",
			"only this project's settings say where claude's requests go; say it in "
			"your own settings, or set auto_review.model_provider");
	json_object_set_new(api, "needs_client",
			    json_boolean(needs_client || doc_get_text(env, "HTTPS_PROXY") ||
					 doc_get_text(env, "https_proxy")));
	json_object_set(api, "env", env);
	json_object_set_new(api, "claude_settings",
			    json_pack("{sO*sO*}", "env", env, "apiKeyHelper",
				      json_object_get(settings, "apiKeyHelper")));
	json_decref(project);
}

static void merge_codex_options(json_t *settings, const struct preset *preset, char *const *argv)
{
	json_t *options = json_object();
	const char *value, *profile = NULL;
	bool local = false;

	for (size_t i = 0; !startup_ends(argv, i); i++) {
		if ((value = startup_value(argv, &i, "--config", 'c')))
			merge(options, settings_parse_override(value));
		else if ((value = startup_value(argv, &i, "--profile", 'p')))
			profile = value;
		else if ((value = startup_value(argv, &i, "--model", 'm')))
			doc_set_text(options, "model", value);
		else if ((value = startup_value(argv, &i, "--local-provider", 0)))
			doc_set_text(options, "oss_provider", value);
		else
			local |= text_is(argv[i], "--oss");
	}
	if (profile)
		merge_file(settings, mem_printf("%s/%s.config.toml", preset->folder, profile));
	merge(settings, options);
	value = doc_get_text(settings, "oss_provider");
	if (local)
		doc_set_text(settings, "model_provider", value ? value : "ollama");
	merge_files(settings, preset, "managed");
}

static void add_codex_arg(json_t *api, const char *key, json_t *value)
{
	struct buf text = BUF_INIT;

	if (!value)
		return;
	buf_printf(&text, "--config=%s=", key);
	settings_dump_toml(&text, value);
	json_array_append_new(json_object_get(api, "codex_args"), doc_text(text.data));
	buf_release(&text);
}

/* The client is run without the user's settings. Headers go by variable, to stay out of argv. */
static void pass_codex_provider(json_t *api, const char *name, const json_t *table)
{
	json_t *tables = json_pack("{so}", name, json_deep_copy(table)), *value;
	json_t *copy = json_object_get(tables, name), *env = json_array();
	const char *header;

	json_object_foreach (json_object_get(table, "http_headers"), header, value) {
		char *holder = mem_printf("APPROVD_HEADER_%zu", json_array_size(env));

		doc_set_text(settings_table(copy, "env_http_headers"), header, holder);
		json_array_append_new(
			env, json_sprintf("%s=%s", holder,
					  json_is_string(value) ? json_string_value(value) : ""));
		free(holder);
	}
	json_object_del(copy, "http_headers");
	json_object_del(copy, "experimental_bearer_token");
	add_codex_arg(api, "model_providers", tables);
	json_object_set_new(api, "client_env", env);
	json_decref(tables);
}

static void read_codex(json_t *api, json_t *settings, const struct preset *preset,
		       char *const *argv)
{
	const char *name, *env_key;
	json_t *table;

	merge_codex_options(settings, preset, argv);
	name = doc_get_text(settings, "model_provider");
	json_object_set_new(api, "codex_args", json_array());
	add_codex_arg(api, "openai_base_url", json_object_get(settings, "openai_base_url"));
	add_codex_arg(api, "chatgpt_base_url", json_object_get(settings, "chatgpt_base_url"));
	json_object_set(settings_table(api, "env"), "OPENAI_BASE_URL",
			json_object_get(settings, "openai_base_url"));
	if (!name || text_is(name, "openai"))
		return;
	table = settings_table(settings_table(settings, "model_providers"), name);
	add_codex_arg(api, "model_provider", json_object_get(settings, "model_provider"));
	if (json_object_size(table))
		pass_codex_provider(api, name, table);
	if (text_is(name, "ollama") || text_is(name, "lmstudio")) {
		const char *url = variable(NULL, "CODEX_OSS_BASE_URL"),
			   *port = variable(NULL, "CODEX_OSS_PORT");

		json_object_set_new(table, "base_url",
				    url ? doc_text(url)
					: json_sprintf("http://localhost:%s/v1",
						       port                      ? port
						       : text_is(name, "ollama") ? "11434"
										 : "1234"));
	}
	env_key = doc_get_text(table, "env_key");
	doc_set_text(table, "name", name);
	json_object_set(api, "provider", table);
	json_object_set(api, "model", json_object_get(settings, "model"));
	json_object_set_new(
		api, "needs_client",
		json_boolean(
			!doc_get_text(table, "base_url") || json_object_get(table, "auth") ||
			json_object_get(table, "aws") ||
			(env_key ? !variable(NULL, env_key)
				 : doc_get_flag(table, "requires_openai_auth") &&
					   !doc_get_text(table, "experimental_bearer_token"))));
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
		doc_set_text(env, name, buf_text(&value));
	}
	buf_release(&value);
	free(name);
}

static void read_opencode_vendor(json_t *env, const char *vendor, const json_t *provider)
{
	json_t *options = json_object_get(provider, "options"), *value;
	const char *url = doc_get_text(options, "baseURL"), *header;
	struct buf lines = BUF_INIT;

	json_object_foreach (json_object_get(options, "headers"), header, value)
		if (json_is_string(value))
			buf_printf(&lines, "%s: %s\n", header, json_string_value(value));
	set_expanded(env, vendor, "CUSTOM_HEADERS", lines.data);
	set_expanded(env, vendor, "BASE_URL", url);
	/* With a URL that is not known here, the key is not borrowed. */
	set_expanded(env, vendor, "API_KEY",
		     url && strstr(url, "{file:") ? "" : doc_get_text(options, "apiKey"));
	buf_release(&lines);
}

static void read_opencode(json_t *api, json_t *settings)
{
	const char *content = getenv("OPENCODE_CONFIG_CONTENT");
	json_t *env = settings_table(api, "env"), *providers;
	struct error ignored;

	merge(settings, settings_parse_json(content ? content : "", &ignored));
	providers = json_object_get(settings, "provider");
	read_opencode_vendor(env, "ANTHROPIC", json_object_get(providers, "anthropic"));
	read_opencode_vendor(env, "OPENAI", json_object_get(providers, "openai"));
}

json_t *agent_api_find(const struct adapter *adapter, char *const *argv, const char *cwd)
{
	json_t *api = json_object(), *settings = json_object();
	struct preset preset;

	preset_init(&preset, adapter->format.name, cwd);
	merge_files(settings, &preset, "api_settings");
	if (adapter == &claude_adapter)
		read_claude(api, settings, &preset, argv);
	else if (adapter == &codex_adapter)
		read_codex(api, settings, &preset, argv);
	else
		read_opencode(api, settings);
	preset_release(&preset);
	json_decref(settings);
	return api;
}

/* Adds the NUL-separated words of a file in /proc/PID; none if it cannot be read. */
static void read_proc(pid_t pid, const char *name, struct strlist *words)
{
	char *path = mem_printf("/proc/%d/%s", pid, name);
	struct buf text = BUF_INIT;
	struct error ignored;

	if (buf_read_file(&text, path, PROC_FILE_MAX_BYTES, &ignored) == 0)
		for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
			strlist_add(words, text.data + at);
	buf_release(&text);
	free(path);
}

/* The agent is the hook's parent, or the parent of its shell. 0 if it is neither. */
static pid_t find_agent_process(const char *name)
{
	pid_t pid = getppid(), found = 0;

	for (int depth = 0; depth < 2 && !found; depth++) {
		struct strlist stat = STRLIST_INIT;
		const char *end;

		read_proc(pid, "stat", &stat);
		end = stat.count ? strrchr(stat.items[0], ')') : NULL;
		if (end && text_starts(strchr(stat.items[0], '(') + 1, name))
			found = pid;
		else if (end)
			pid = (pid_t)strtol(end + strlen(") S"), NULL, 10);
		strlist_release(&stat);
	}
	return found;
}

/* /proc shows the environment that a process was started with, before any settings changed it. */
static void restore_environment(pid_t agent, const char *cwd)
{
	struct strlist original = STRLIST_INIT;
	json_t *project = json_object(), *value;
	struct preset preset;
	const char *name;

	read_proc(agent, "environ", &original);
	if (original.count)
		clearenv();
	for (size_t i = 0; i < original.count; i++) {
		char *rest = original.items[i];

		name = strsep(&rest, "=");
		setenv(name, rest ? rest : "", 0);
	}
	preset_init(&preset, "claude", cwd);
	if (!original.count)
		merge_files(project, &preset, "project_settings");
	json_object_foreach (json_object_get(project, "env"), name, value)
		if (!json_is_string(value) || text_is(getenv(name), json_string_value(value)))
			unsetenv(name);
	preset_release(&preset);
	json_decref(project);
	strlist_release(&original);
}

json_t *agent_api_find_from_hook(const struct adapter *adapter, const char *cwd)
{
	pid_t agent = find_agent_process(adapter->format.name);
	struct strlist argv = STRLIST_INIT;
	json_t *api, *value;
	const char *name;

	strlist_add(&argv, adapter->format.name);
	read_proc(agent, "cmdline", &argv);
	if (adapter == &claude_adapter)
		restore_environment(agent, cwd);
	api = agent_api_find(adapter, argv.items, cwd);
	json_object_foreach (json_object_get(json_object_get(api, "claude_settings"), "env"), name,
			     value)
		if (json_is_string(value))
			setenv(name, json_string_value(value), 1);
	strlist_release(&argv);
	return api;
}
