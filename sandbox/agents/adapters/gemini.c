/* Gemini CLI. Its hook can deny a call, but cannot answer one of its prompts. */
#include "sandbox/agents/adapters/gemini/gemini.h"

#define SUBCOMMANDS "mcp extensions extension skills skill hooks hook gemma models"
#define VALUED_OPTIONS                                                                            \
	"-m --model -p --prompt -i --prompt-interactive --approval-mode --policy --admin-policy " \
	"--allowed-mcp-server-names --allowed-tools -e --extensions -r --resume --session-file "  \
	"--session-id --include-directories -o --output-format"

static const struct agent_tool tools[] = {
	{ "run_shell_command", TOOL_SHELL, "command" },
	{ "write_file replace", TOOL_EDIT, "file_path" },
	{ "read_file", TOOL_READ, "file_path" },
	{ "glob grep_search list_directory read_many_files", TOOL_READ, "dir_path" },
	{ "web_fetch", TOOL_FETCH, "url" },
	{ "ask_user enter_plan_mode exit_plan_mode", TOOL_QUESTION, NULL },
	{ "activate_skill complete_task get_internal_docs invoke_agent list_background_processes "
	  "list_mcp_resources read_background_output tracker_* update_topic write_todos",
	  TOOL_INTERNAL, NULL },
	{ 0 },
};

static json_t *make_handler(const struct hook_install *entry, enum event_kind kind)
{
	char *line = hook_install_guarded_line(entry, kind, &gemini_adapter);
	json_t *handler =
		json_pack("{sssssosI}", "type", "command", "name",
			  strlist_has(entry->argv, "--injected") ? "approvd run" : "approvd",
			  "command", jsonx_text(line), "timeout",
			  (json_int_t)(entry->timeout_s + HOOK_INSTALL_GRACE_S) * 1000);

	free(line);
	return handler;
}

/* These outrank the user's settings, in which the hook is. */
static int check_other_settings(const struct preset *preset, struct error *err)
{
	struct strlist files = STRLIST_INIT;
	int rc = 0;

	preset_add_paths(preset, "project_settings", &files);
	preset_add_paths(preset, "managed", &files);
	for (size_t i = 0; i < files.count && rc == 0; i++) {
		if (access(files.items[i], F_OK) < 0)
			continue;
		json_t *settings = settings_read(files.items[i], err);

		rc = settings ? gemini_settings_check(settings, files.items[i], err) : -1;
		json_decref(settings);
	}
	strlist_release(&files);
	return rc;
}

/* No hook runs in a folder that is not trusted. A run trusts it, unless the user has said not to.
 */
static int check_trust(const struct preset *preset, struct error *err)
{
	const char *moved = getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), *folder;
	char *path = path_resolve(preset->folder, moved ? moved : "trustedFolders.json");
	json_t *rules = settings_read(path, ERROR_IGNORED), *level;
	bool distrusted = false;
	size_t longest = 0;

	json_object_foreach (rules, folder, level) {
		if (folder[0] == '/' && strlen(folder) > longest &&
		    path_within(preset->cwd, folder)) {
			longest = strlen(folder);
			distrusted = text_is(json_string_value(level), "DO_NOT_TRUST");
		}
	}
	json_decref(rules);
	free(path);
	if (distrusted || text_is(getenv("GEMINI_RESTRICTED_MODE"), "true") ||
	    text_is(getenv("GEMINI_CLI_TRUST_WORKSPACE"), "false"))
		return error_set(err,
				 "gemini is set not to trust this folder, and would run no hook "
				 "here; trust it with its /permissions");
	return 0;
}

static int add_hook(struct agent_setup *setup, struct error *err)
{
	const struct hook_install entry = { &setup->hook, .timeout_s = setup->timeout_s,
					    .events = gemini_events, .make_handler = make_handler,
					    .lines = &setup->agent->hook_lines };
	json_t *settings = gemini_settings_load(&setup->preset, err);

	if (!settings)
		return -1;
	/* The user's own hooks stay off if they were. */
	if (json_is_false(jsonx_get_in(settings, "hooksConfig", "enabled")))
		json_object_del(settings, "hooks");
	settings_merge(settings,
		       json_pack("{s{sb}s{sb}s{sbsb}}", "hooksConfig", "enabled", true, "security",
				 "toolSandboxing", false, "general", "enableAutoUpdate", false,
				 "enableAutoUpdateNotification", false));
	int rc = gemini_policies_take_over(setup, settings, err) < 0 ||
				 hook_install_set(settings, &entry, err) < 0
			 ? error_wrap(err, "gemini's settings")
			 : gemini_settings_add_home(setup, settings, err);
	json_decref(settings);
	return rc;
}

static void read_command(struct agent_setup *setup)
{
	struct strlist operands = STRLIST_INIT;
	struct agent *agent = setup->agent;
	struct buf prompt = BUF_INIT;

	adapter_add_operands(setup, VALUED_OPTIONS, &operands);
	for (size_t i = 0; i < operands.count; i++)
		buf_printf(&prompt, "%s ", operands.items[i]);
	adapter_read_prompt(setup, "--prompt-interactive", buf_text(&prompt));
	agent->unattended = adapter_find_option(setup, "-p --prompt") || !isatty(STDIN_FILENO) ||
			    !isatty(STDOUT_FILENO);
	if (!adapter_find_option(setup, "-y --yolo --approval-mode --approvalMode") &&
	    !(operands.count && text_list_has(SUBCOMMANDS, operands.items[0])))
		strlist_add(&agent->argv, "--approval-mode=yolo");
	strlist_add_all(&agent->argv, setup->args);
	buf_release(&prompt);
	strlist_release(&operands);
}

static int start_gemini(struct agent_setup *setup, struct error *err)
{
	if (adapter_refuse_options(setup, "-s --sandbox --acp --experimental-acp --experimentalAcp",
				   err) < 0 ||
	    check_trust(&setup->preset, err) < 0 || check_other_settings(&setup->preset, err) < 0 ||
	    add_hook(setup, err) < 0)
		return -1;
	read_command(setup);
	/* A project's .env fills in only the variables that are not set. */
	strlist_add_all(&setup->agent->env,
			(char *[]){ "GEMINI_CLI_TRUST_WORKSPACE=true",
				    "GEMINI_RESTRICTED_MODE=false", "GEMINI_SANDBOX=false", NULL });
	return 0;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_install entry = { hook, .timeout_s = HOOK_INSTALL_TIMEOUT_S,
					    .events = gemini_events, .make_handler = make_handler };
	char *path = path_resolve(folder, "settings.json");
	json_t *before = NULL, *after = NULL;
	int rc = hook_install_plan(edits, path, &entry, &before, &after, err);

	if (rc == 0 && hook)
		rc = gemini_settings_check(after, path, err);
	json_decref(before);
	json_decref(after);
	free(path);
	return rc;
}

const struct adapter gemini_adapter = {
	.format.name = "gemini",
	.format.tools = tools,
	.format.takes_stop = true,
	.format.lacks_call_ids = true,
	.format.stands_alone = adapter_always_stands_alone,
	.format.classify_row = gemini_classify_row,
	.format.read_row = gemini_read_row,
	.start = start_gemini,
	.install = install,
	.read_event = gemini_read_event,
	.write_reply = gemini_write_reply,
};
