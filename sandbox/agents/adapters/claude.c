/* Claude Code. The hook goes in through --settings, which outranks the user's and the project's. */
#include "sandbox/agents/adapter.h"

static const struct agent_tool tools[] = {
	{ "Bash Monitor", TOOL_SHELL, "command" },
	{ "Write Edit MultiEdit", TOOL_EDIT, "file_path" },
	{ "NotebookEdit", TOOL_EDIT, "notebook_path" },
	{ "Read", TOOL_READ, "file_path" },
	{ "Glob Grep", TOOL_READ, "path" },
	{ "WebFetch", TOOL_FETCH, "url" },
	{ "AskUserQuestion EnterPlanMode ExitPlanMode", TOOL_QUESTION, NULL },
	{ "ExitWorktree", TOOL_INTERNAL, "discard_changes" },
	{ "Agent BashOutput CronDelete CronList EnterWorktree KillShell ListAgents LSP "
	  "ReportFindings "
	  "ScheduleWakeup SendUserMessage Skill StructuredOutput Task* TodoWrite ToolSearch",
	  TOOL_INTERNAL, NULL },
	{ 0 },
};

/* In auto mode an allow replaces its own check. It also asks about edits inside the workspace. */
static bool stands_alone(const struct event *event)
{
	const json_t *suggestions = json_object_get(event->json, "permission_suggestions");

	if (event->kind == EVENT_BEFORE_TOOL)
		return text_is(jsonx_get_text(event->json, "permission_mode"), "auto");
	return hook_format_tool(&claude_adapter.format, event->tool)->class == TOOL_EDIT &&
	       json_array_size(suggestions) == 1 &&
	       text_is(jsonx_get_text(json_array_get(suggestions, 0), "mode"), "acceptEdits");
}

/* It asks before a change to what it holds sensitive, and mostly offers a way to stop asking. */
static bool asks_unbidden(const struct event *event)
{
	return json_object_get(event->json, "permission_suggestions") ||
	       (hook_format_tool(&claude_adapter.format, event->tool)->class == TOOL_EDIT &&
		!text_is(jsonx_get_text(event->json, "permission_mode"), "default"));
}

/* Quotes within a string are escaped, so these marks are found only as keys and whole values. */
static enum row_kind classify_row(const char *line)
{
	if (strstr(line, "\"api-request-blob\""))
		return ROW_IGNORED;
	if (strstr(line, "\"tool_result\"") || strstr(line, "\"assistant\""))
		return ROW_EVIDENCE;
	return strstr(line, "\"user\"") || strstr(line, "\"queued_command\"") ? ROW_WORDS
									      : ROW_IGNORED;
}

static bool is_human(const json_t *holder)
{
	const json_t *origin = json_object_get(holder, "origin");

	return !origin || text_is(jsonx_get_text(origin, "kind"), "human");
}

/* Older versions mark nothing as typed, and what they inject is known only by how it starts. */
static void read_words(struct conversation *conversation, const json_t *row, const char *text)
{
	const char *source = jsonx_get_text(row, "promptSource");
	const char *writer = jsonx_get_text(row, "rowSource");

	if (!text || jsonx_get_flag(row, "isMeta") || jsonx_get_flag(row, "isCompactSummary") ||
	    (writer && !(source && text_is(writer, "local"))) || text_is(source, "system") ||
	    !is_human(row) || !is_human(json_object_get(row, "attachment")))
		return;
	if (source || !(conversation_is_tagged(text) || text_starts(text, "[Request interrupted")))
		conversation_add_words(conversation, text);
}

static void read_content(struct conversation *conversation, const json_t *row,
			 const json_t *content)
{
	const char *type = jsonx_get_text(content, "type");
	const char *text = type ? jsonx_get_text(content, "text") : json_string_value(content);

	for (size_t i = 0; i < json_array_size(content); i++)
		read_content(conversation, row, json_array_get(content, i));
	if (text_is(type, "tool_use"))
		conversation_add_call(conversation, jsonx_get_text(content, "id"),
				      jsonx_get_text(content, "name"),
				      json_object_get(content, "input"));
	else if (text_is(type, "tool_result"))
		conversation_add_result(conversation, jsonx_get_text(content, "tool_use_id"),
					json_object_get(content, "content"));
	else if (text_is(jsonx_get_text(row, "type"), "assistant"))
		conversation_add_reply(conversation, text);
	else
		read_words(conversation, row, text);
}

static void read_row(struct conversation *conversation, const json_t *row)
{
	const json_t *attachment = json_object_get(row, "attachment");
	const char *type = jsonx_get_text(row, "type");

	if (jsonx_get_flag(row, "isSidechain"))
		return;
	if (text_is(type, "user") || text_is(type, "assistant"))
		read_content(conversation, row, jsonx_get_in(row, "message", "content"));
	else if (text_is(jsonx_get_text(attachment, "type"), "queued_command"))
		read_content(conversation, row, json_object_get(attachment, "prompt"));
}

/* These outrank a project's settings, which could otherwise set the variables of --bare. */
static const char pinned[] =
	"{\"disableAllHooks\": false, \"sandbox\": {\"enabled\": false},"
	" \"permissions\": {\"disableAutoMode\": \"disable\"},"
	" \"env\": {\"CLAUDE_CODE_SIMPLE\": \"0\", \"CLAUDE_CODE_SAFE_MODE\": \"0\"}}";

/* The value of --settings: JSON, or a file's path. */
static json_t *read_argument(const char *value, const char *cwd, struct error *err)
{
	char *path = path_resolve(cwd, value);
	json_t *settings = value[strspn(value, " \t\n")] == '{' ? settings_parse_json(value, err)
								: settings_read(path, err);

	free(path);
	return settings;
}

/* A rule is a tool's name, with a pattern in brackets that only Claude Code has to understand. */
static json_t *describe_ask_rule(const char *text)
{
	char *copy = mem_strdup(text), *rest = copy, *name = strsep(&rest, "(");
	json_t *words = json_array(), *names;

	if (text_is(name, "Edit"))
		names = jsonx_text("Write Edit MultiEdit NotebookEdit");
	else if (text_is(name, "Read"))
		names = jsonx_text("Read Glob Grep");
	else if (text_is(name, "Bash"))
		names = jsonx_text("Bash Monitor");
	else
		names = json_sprintf("%s %s__*", name, name);
	for (const char *word; (word = strsep(&rest, " :*()\\\"'"));)
		if (*word)
			json_array_append_new(words, jsonx_text(word));
	free(copy);
	return json_pack("{sososo}", "tool", names, "text", jsonx_text(text), "words", words);
}

static json_t *read_ask_rules(const struct preset *preset, const json_t *given)
{
	struct strlist files = STRLIST_INIT, texts = STRLIST_INIT;
	json_t *rules = json_array();

	jsonx_add_texts(&texts, jsonx_get_in(given, "permissions", "ask"));
	preset_add_paths(preset, "ask_rules", &files);
	for (size_t i = 0; i < files.count; i++) {
		json_t *settings = settings_read(files.items[i], ERROR_IGNORED);

		jsonx_add_texts(&texts, jsonx_get_in(settings, "permissions", "ask"));
		json_decref(settings);
	}
	for (size_t i = 0; i < texts.count; i++)
		json_array_append_new(rules, describe_ask_rule(texts.items[i]));
	strlist_release(&files);
	strlist_release(&texts);
	return rules;
}

/* Only the last --settings counts, so the user's own, which may hold keys, joins ours in a file. */
static int add_settings(struct agent_setup *setup, json_t *settings, struct error *err)
{
	const struct hook_install entry = { &setup->hook, .timeout_s = setup->timeout_s };
	struct buf text = BUF_INIT;

	if (jsonx_get_flag(settings, "disableAllHooks"))
		return error_set(err, "disableAllHooks would switch off approvd's hook");
	preset_apply_settings(&setup->preset, setup->agent, settings);
	settings_merge(settings, json_loads(pinned, 0, NULL));
	if (adapter_add_ask_rules(setup, read_ask_rules(&setup->preset, settings), err) < 0 ||
	    hook_install_set(settings, &entry, err) < 0)
		return -1;
	jsonx_dump(&text, settings);
	const char *path = adapter_add_file(setup, "json", buf_take(&text), err);
	if (!path)
		return -1;
	strlist_add_all(&setup->agent->argv, (char *[]){ "--settings", (char *)path, NULL });
	return 0;
}

static int start_claude(struct agent_setup *setup, struct error *err)
{
	struct strlist kept = STRLIST_INIT, *argv = &setup->agent->argv;
	const char *given = "{}", *value;
	size_t i;

	if (adapter_refuse_options(setup,
				   "--bare --safe-mode --bg --background --cloud --desktop "
				   "--environment --tmux",
				   err) < 0)
		return -1;
	for (i = 0; !adapter_options_end(setup->args, i); i++) {
		if ((value = adapter_option_value(setup->args, &i, "--settings", 0)))
			given = value;
		else
			strlist_add(&kept, setup->args[i]);
	}
	/* An SDK's canUseTool comes as this, and would never hear of a call that the hook allows.
	 */
	if (adapter_find_option(setup, "--permission-prompt-tool"))
		strlist_add(&setup->hook, "--no-allow");
	json_t *settings = read_argument(given, setup->preset.cwd, err);
	int rc = settings ? add_settings(setup, settings, err) : -1;
	strlist_add_all(argv, kept.items);
	strlist_add_all(argv, setup->args + i);
	strlist_add_all(&setup->agent->env,
			(char *[]){ "CLAUDE_CODE_SIMPLE=0", "CLAUDE_CODE_SAFE_MODE=0",
				    "DISABLE_AUTOUPDATER=1", NULL });
	setup->agent->unattended =
		adapter_find_option(setup, "-p --print -cp -pc") || !isatty(STDOUT_FILENO);
	strlist_release(&kept);
	json_decref(settings);
	return rc < 0 ? error_wrap(err, "claude --settings") : 0;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_install entry = { hook, .timeout_s = HOOK_INSTALL_TIMEOUT_S };
	char *path = path_resolve(folder, "settings.json");
	json_t *before = NULL, *after = NULL;
	int rc = hook_install_plan(edits, path, &entry, &before, &after, err);

	if (rc == 0 && hook && jsonx_get_flag(after, "disableAllHooks"))
		rc = error_set(err, "%s has disableAllHooks, so the hook would never run", path);
	json_decref(before);
	json_decref(after);
	free(path);
	return rc;
}

/* With any of these, Claude Code signs in or connects in a way that only it knows. */
static const char *const client_variables[] = {
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX",  "CLAUDE_CODE_USE_FOUNDRY",
	"CLAUDE_CODE_USE_MANTLE",  "CLAUDE_CODE_CLIENT_CERT", "ANTHROPIC_UNIX_SOCKET",
};

static void find_api(json_t *api, json_t *settings, const struct preset *preset, char *const *argv)
{
	json_t *project = json_object(), *env, *theirs;
	const char *given = "{}", *value;
	bool redirected, needs_client = false;

	for (size_t i = 0; !adapter_options_end(argv, i); i++)
		if ((value = adapter_option_value(argv, &i, "--settings", 0)))
			given = value;
	settings_merge(settings, read_argument(given, preset->cwd, ERROR_IGNORED));
	preset_merge_settings(preset, "managed", settings);
	preset_merge_settings(preset, "project_settings", project);
	env = json_object_get(settings, "env");
	theirs = json_object_get(project, "env");
	redirected = json_object_get(theirs, "ANTHROPIC_BASE_URL");
	for (size_t i = 0; i < COUNT_OF(client_variables); i++) {
		value = model_choice_variable(env, client_variables[i]);
		needs_client |= value && !text_is(value, "0") && !text_is(value, "false");
		redirected |= json_object_get(theirs, client_variables[i]) != NULL;
	}
	/* The key may be for the project's gateway, so the vendor's API is no safe default. */
	if (redirected && !needs_client && !model_choice_variable(env, "ANTHROPIC_BASE_URL"))
		jsonx_set_text(
			api, "problem",
			"only this project's settings say where claude's requests go; say it in "
			"your own settings, or set auto_review.model_provider");
	json_object_set_new(api, "needs_client",
			    json_boolean(needs_client || jsonx_get_text(env, "HTTPS_PROXY") ||
					 jsonx_get_text(env, "https_proxy")));
	json_object_set(api, "env", env);
	json_object_set_new(api, "claude_settings",
			    json_pack("{sO*sO*}", "env", env, "apiKeyHelper",
				      json_object_get(settings, "apiKeyHelper")));
	json_decref(project);
}

/* Claude Code gives its hooks the variables that a project sets. original may be empty. */
static void restore_environment(const struct preset *preset, const struct strlist *original)
{
	json_t *project = json_object(), *value;
	const char *name;

	if (original->count)
		clearenv();
	else
		preset_merge_settings(preset, "project_settings", project);
	for (size_t i = 0; i < original->count; i++) {
		char *rest = original->items[i];

		name = strsep(&rest, "=");
		setenv(name, rest ? rest : "", 0);
	}
	json_object_foreach (json_object_get(project, "env"), name, value)
		if (!json_is_string(value) || text_is(getenv(name), json_string_value(value)))
			unsetenv(name);
	json_decref(project);
}

const struct adapter claude_adapter = {
	.format.name = "claude",
	.format.tools = tools,
	.format.takes_plain_allow = true,
	.format.takes_stop = true,
	.format.stands_alone = stands_alone,
	.format.asks_unbidden = asks_unbidden,
	.format.classify_row = classify_row,
	.format.read_row = read_row,
	.start = start_claude,
	.install = install,
	.find_api = find_api,
	.restore_environment = restore_environment,
};
