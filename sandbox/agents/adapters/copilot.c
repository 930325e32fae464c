/* GitHub Copilot CLI. Events that have Claude Code's names bring nearly Claude Code's JSON. */
#include "policy/base/real_path.h"
#include "sandbox/agents/adapter.h"

#define SUBCOMMANDS                                                                            \
	"login help config update version sessions memories plugin mcp skill instruction lsp " \
	"sandbox completion"

static const struct agent_tool tools[] = {
	{ "Bash", TOOL_SHELL, "command" },
	{ "Write Edit", TOOL_EDIT, "path" },
	{ "apply_patch", TOOL_PATCH, "patch" },
	{ "Read", TOOL_READ, "path" },
	{ "Glob Grep", TOOL_READ, "paths" },
	{ "WebFetch", TOOL_FETCH, "url" },
	{ "AskUserQuestion exit_plan_mode", TOOL_QUESTION, NULL },
	{ "Agent TodoWrite fetch_copilot_cli_documentation list_agents list_bash read_agent "
	  "read_bash "
	  "report_intent skill sql stop_bash task_complete write_agent",
	  TOOL_INTERNAL, NULL },
	{ 0 },
};

/* Its permissionRequest is left out: an allow there would pass over the user's deny rules. */
static const struct event_type events[] = {
	{ "SessionStart", EVENT_START },
	{ "UserPromptSubmit", EVENT_PROMPT },
	{ "PreToolUse", EVENT_BEFORE_TOOL },
	{ "PostToolUse", EVENT_AFTER_TOOL },
	{ "PostToolUseFailure", EVENT_AFTER_TOOL },
	{ "Stop", EVENT_STOP },
	{ 0 },
};

/* A search of several paths within the folder reads no more than a search of the folder. */
static bool are_within(const json_t *paths, const char *cwd)
{
	bool within = json_array_size(paths) && cwd && cwd[0] == '/';

	for (size_t i = 0; i < json_array_size(paths) && within; i++) {
		const char *name = json_string_value(json_array_get(paths, i));
		char *path = name && name[0] != '~' && !strstr(name, "..") ? real_path_of(cwd, name)
									   : NULL;

		within = path && path_within(path, cwd);
		free(path);
	}
	return within;
}

static void read_call(json_t *event)
{
	json_t *input = json_object_get(event, "tool_input"),
	       *paths = json_object_get(input, "paths");
	const char *tool = jsonx_get_text(event, "tool_name");

	if (text_is(tool, "Edit") && !json_object_get(input, "path")) {
		json_object_set_new(
			event, "tool_input",
			json_pack("{sO*}", "patch",
				  json_is_string(input) ? input : json_object_get(input, "input")));
		jsonx_set_text(event, "tool_name", "apply_patch");
	} else if (text_is(tool, "Glob") || text_is(tool, "Grep")) {
		if (json_array_size(paths) == 1)
			json_object_set(input, "paths", json_array_get(paths, 0));
		else if (are_within(paths, jsonx_get_text(event, "cwd")))
			jsonx_set_text(input, "paths", ".");
	}
	adapter_set_call_id(event, &copilot_adapter.format);
}

static json_t *find_servers(const struct preset *preset)
{
	json_t *settings = json_object(), *names = json_pack("[s]", "github-mcp-server"), *server;
	const char *name;

	preset_merge_settings(preset, "mcp_settings", settings);
	json_object_foreach (json_object_get(settings, "mcpServers"), name, server)
		if (!jsonx_has_text(names, name))
			json_array_append_new(names, jsonx_text(name));
	json_decref(settings);
	return names;
}

static void read_event(json_t *event)
{
	const char *tool = jsonx_get_text(event, "tool_name"), *session;
	struct preset preset;

	/* A subagent has a session of its own, and its end is not the turn's. */
	json_object_set(event, "session_id", json_object_get(event, "parent_agent_id"));
	if (json_object_get(event, "agent_id") &&
	    text_is(jsonx_get_text(event, "hook_event_name"), "Stop"))
		jsonx_set_text(event, "hook_event_name", "SubagentStop");
	json_object_set(event, "tool_response",
			jsonx_get_in(event, "tool_result", "text_result_for_llm"));
	preset_init(&preset, "copilot", jsonx_get_text(event, "cwd"));
	if (tool && strchr(tool, '-'))
		json_object_set_new(event, "mcp_servers", find_servers(&preset));
	session = jsonx_get_text(event, "session_id");
	if (session && !strchr(session, '/'))
		json_object_set_new(
			event, "transcript_path",
			json_sprintf("%s/session-state/%s/events.jsonl", preset.folder, session));
	preset_release(&preset);
	read_call(event);
}

/* An allow is left out, so that the user's deny rules keep the last word. */
static void write_reply(json_t *reply)
{
	json_t *specific = json_object_get(reply, "hookSpecificOutput");

	json_object_set(reply, "additionalContext", json_object_get(specific, "additionalContext"));
	if (text_is(jsonx_get_text(specific, "permissionDecision"), "deny")) {
		jsonx_set_text(reply, "permissionDecision", "deny");
		jsonx_set_text(reply, "permissionDecisionReason",
			       jsonx_get_text(specific, "permissionDecisionReason"));
	}
	json_object_del(reply, "hookSpecificOutput");
}

static enum row_kind classify_row(const char *line)
{
	if (text_starts(line, "{\"type\":\"assistant.message\""))
		return ROW_EVIDENCE;
	return text_starts(line, "{\"type\":\"user.message\"") ? ROW_WORDS : ROW_IGNORED;
}

static void read_row(struct conversation *conversation, const json_t *row)
{
	const json_t *data = json_object_get(row, "data");
	const char *text = jsonx_get_text(data, "content");

	if (!text || json_object_get(row, "agentId"))
		return;
	if (text_is(jsonx_get_text(row, "type"), "assistant.message"))
		conversation_add_reply(conversation, text);
	else if (!conversation_is_tagged(text))
		conversation_add_words(conversation, text);
}

static json_t *make_hooks(const struct strlist *hook, int64_t timeout_s, struct strlist *lines)
{
	const struct hook_install entry = { hook, .timeout_s = timeout_s, .lines = lines };
	json_t *hooks = json_object();

	for (const struct event_type *type = events; type->name; type++) {
		char *line = hook_install_guarded_line(&entry, type->kind, &copilot_adapter);

		json_object_set_new(hooks, type->name,
				    json_pack("[{sssosI}]", "type", "command", "bash",
					      jsonx_text(line), "timeoutSec",
					      (json_int_t)timeout_s + HOOK_INSTALL_GRACE_S));
		free(line);
	}
	return hooks;
}

/* Takes json. */
static char *format(json_t *json)
{
	char *text = mem_checked(json_dumps(json, JSON_INDENT(2))),
	     *lines = mem_printf("%s\n", text);

	json_decref(json);
	free(text);
	return lines;
}

/* It reads a project's settings at the repository's root, which may be above the workspace. */
static int check_projects(const struct agent_setup *setup, struct error *err)
{
	struct preset above = setup->preset;
	const char *moved = ".", *value;
	bool is_root;
	int rc;

	for (size_t i = 0; !adapter_options_end(setup->args, i); i++)
		if ((value = adapter_option_value(setup->args, &i, "-C", 'C')))
			moved = value;
	char *folder = real_path_of(above.cwd, moved);
	above.cwd = folder;
	do {
		char *git = path_resolve(folder, ".git");

		is_root = access(git, F_OK) == 0;
		free(git);
		rc = preset_check_bans(&above, "project_settings", err);
	} while (rc == 0 && !is_root && path_go_up(folder));
	free(folder);
	return rc;
}

/* It ends without a word if it cannot note its first launch, and that file is read-only inside. */
static int note_first_launch(struct agent_setup *setup, struct error *err)
{
	char *path = path_resolve(setup->preset.folder, "config.json"), now[32];
	bool is_new = access(path, F_OK) < 0;
	json_t *state = settings_read(path, ERROR_IGNORED);
	struct file_edit *edit = NULL;
	int rc = 0;

	if (state && !jsonx_get_text(state, "firstLaunchAt"))
		rc = error_set(err,
			       "%s has no firstLaunchAt; start copilot once without approvd run",
			       path);
	else if (is_new && !(edit = file_edits_open(&setup->agent->files, path, err)))
		rc = -1;
	strftime(now, sizeof(now), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	if (edit)
		file_edit_set(edit, format(json_pack("{ss}", "firstLaunchAt", now)));
	json_decref(state);
	free(path);
	return rc;
}

static int start_copilot(struct agent_setup *setup, struct error *err)
{
	struct agent *agent = setup->agent;
	const char *path;

	if (adapter_refuse_options(setup, "--connect --remote --environment-host --config-dir",
				   err) < 0 ||
	    check_projects(setup, err) < 0 || note_first_launch(setup, err) < 0)
		return -1;
	if (adapter_find_option(setup, "--sandbox --assisted-approval"))
		return error_set(err, "approvd run takes the place of copilot's --sandbox and "
				      "--assisted-approval; leave them out");
	path = adapter_add_file(setup, "plugin/plugin.json",
				format(json_pack("{ssso}", "name", "approvd", "hooks",
						 make_hooks(&setup->hook, setup->timeout_s,
							    &setup->agent->hook_lines))),
				err);
	if (!path)
		return -1;
	char *plugin = path_resolve(path, "..");
	if (!setup->args[0] || !text_list_has(SUBCOMMANDS, setup->args[0]))
		strlist_add_all(&agent->argv, (char *[]){ "--plugin-dir", plugin, "--allow-all",
							  "--no-sandbox", NULL });
	strlist_add_all(&agent->argv, setup->args);
	free(plugin);
	adapter_read_prompt(setup, "--interactive", "");
	agent->unattended = adapter_find_option(setup, "-p --prompt -sp") || !isatty(STDIN_FILENO);
	strlist_add_all(&agent->env, (char *[]){ "COPILOT_AUTO_UPDATE=false", NULL });
	return 0;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	char *path = path_resolve(folder, "hooks/approvd.json");
	struct file_edit *edit = file_edits_open(edits, path, err);
	int rc = edit ? 0 : -1;

	if (edit && edit->before && !strstr(edit->before, " hook copilot"))
		rc = error_set(err, "%s is not approvd's hook; move it away", path);
	else if (edit)
		file_edit_set(edit, hook ? format(json_pack(
						   "{siso}", "version", 1, "hooks",
						   make_hooks(hook, HOOK_INSTALL_TIMEOUT_S, NULL)))
					 : NULL);
	free(path);
	return rc;
}

const struct adapter copilot_adapter = {
	.format.name = "copilot",
	.format.tools = tools,
	.format.lacks_call_ids = true,
	.format.stands_alone = adapter_always_stands_alone,
	.format.classify_row = classify_row,
	.format.read_row = read_row,
	.start = start_copilot,
	.install = install,
	.read_event = read_event,
	.write_reply = write_reply,
};
