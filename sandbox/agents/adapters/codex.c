/* Codex. The hook and its trust go in through -c, which outranks the user's and the project's. */
#include "sandbox/agents/adapters/codex/codex.h"
#include "sandbox/plan/git_folder.h"

#define MISSING_EVENT "PostToolUseFailure"
#define VALUED_OPTIONS                                                                           \
	"-c --config --enable --disable -i --image -m --model --local-provider -p --profile -s " \
	"--sandbox -C --cd --add-dir -a --ask-for-approval"

static const struct agent_tool tools[] = {
	{ "Bash", TOOL_SHELL, "command" },
	{ "apply_patch", TOOL_PATCH, "command" },
	{ "view_image", TOOL_READ, "path" },
	{ "write_stdin", TOOL_TERMINAL, "chars" },
	{ "request_permissions", TOOL_PERMISSIONS, "permissions" },
	{ "request_user_input", TOOL_QUESTION, NULL },
	{ "spawn_agent multi_agent_v* collaboration* list_agent_models list_mcp_resource* "
	  "create_goal get_goal update_goal update_plan tool_search clock*",
	  TOOL_INTERNAL, NULL },
	{ 0 },
};

/* Takes layer, which may be NULL. */
static void apply_layer(struct agent_setup *setup, json_t *given, json_t *layer)
{
	preset_apply_settings(&setup->preset, setup->agent, layer);
	settings_merge(given, layer);
}

static bool sets_key(const char *override, const char *key)
{
	override += strspn(override, " ");
	return text_starts(override, key) && strchr(".= ", override[strlen(key)]);
}

static int read_option(struct agent_setup *setup, json_t *given, size_t *i, struct error *err)
{
	char *const *args = setup->args;
	const char *value;

	if ((value = adapter_option_value(args, i, "--config", 'c'))) {
		if (sets_key(value, "hooks") || sets_key(value, "features.hooks") ||
		    sets_key(value, "features.codex_hooks"))
			return error_set(
				err,
				"codex -c %s would replace approvd's hook; put hooks of your "
				"own in hooks.json",
				value);
		apply_layer(setup, given, settings_parse_override(value));
	} else if ((value = adapter_option_value(args, i, "--profile", 'p'))) {
		apply_layer(setup, given, codex_config_read(&setup->preset, value));
	} else if ((value = adapter_option_value(args, i, "--disable", 0)) &&
		   text_ends(value, "hooks")) {
		return error_set(err, "codex --disable %s would switch off approvd's hook", value);
	} else if ((value = adapter_option_value(args, i, "--sandbox", 's')) &&
		   !text_is(value, "danger-full-access")) {
		return error_set(err,
				 "approvd is the sandbox here: give --sandbox %s to approvd run, "
				 "not to codex",
				 value);
	}
	return 0;
}

/* Takes value. */
static void add_override(struct agent_setup *setup, const char *key, json_t *value)
{
	strlist_add(&setup->agent->argv, "-c");
	strlist_take(&setup->agent->argv, codex_config_format_override(key, value));
	json_decref(value);
}

static int add_hook(struct agent_setup *setup, struct error *err)
{
	const struct hook_install entry = { &setup->hook, setup->timeout_s, .as_shell_line = true,
					    MISSING_EVENT, .lines = &setup->agent->hook_lines };
	json_t *settings = json_object(), *records, *hooks, *hash;
	int rc = hook_install_set(settings, &entry, err);
	const char *key;

	hooks = json_object_get(settings, "hooks");
	records = codex_trust_records(settings, "/<session-flags>/config.toml");
	json_object_foreach (records, key, hash)
		json_object_set_new(jsonx_table(hooks, "state"), key,
				    json_pack("{sbsO}", "enabled", true, "trusted_hash", hash));
	add_override(setup, "hooks", json_incref(hooks));
	json_decref(records);
	json_decref(settings);
	return rc;
}

static bool has_trust_level(const json_t *given, const char *folder)
{
	return jsonx_get_text(jsonx_get_in(given, "projects", folder), "trust_level");
}

/* Whether a .codex folder from cwd up to top holds anything. */
static bool has_own_settings(const char *cwd, const char *top)
{
	char *folder = mem_strdup(cwd);
	bool found = false;

	for (; *folder && path_within(folder, top); *strrchr(folder, '/') = '\0') {
		char *path = path_resolve(folder, ".codex");
		struct dirent **names = NULL;
		int count = scandir(path, &names, NULL, NULL);

		found |= count > 2;
		while (count > 0)
			free(names[--count]);
		free(names);
		free(path);
	}
	free(folder);
	return found;
}

/*
 * Codex goes no further than its question about a new folder unless it can save the answer. A
 * folder with settings of its own is left untrusted; in any other, trust loads nothing.
 */
static void set_folder_trust(struct agent_setup *setup, const json_t *given)
{
	const char *cwd = setup->preset.cwd;
	char *top = git_folder_find_top(cwd), *common = top ? git_folder_find_common(top) : NULL;
	char *root = path_resolve(common ? common : cwd, common ? ".." : ".");

	if (!has_trust_level(given, cwd) && !has_trust_level(given, root)) {
		bool has_settings = has_own_settings(cwd, top ? top : cwd);
		json_t *projects = json_object();

		jsonx_set_text(jsonx_table(projects, cwd), "trust_level",
			       has_settings ? "untrusted" : "trusted");
		add_override(setup, "projects", projects);
		if (has_settings)
			strlist_add(&setup->agent->notes,
				    "this project's .codex settings stay off until you trust the "
				    "folder in codex itself, without approvd run");
	}
	free(common);
	free(top);
	free(root);
}

/* Its skills folder is read-only, and it would complain at each try to unpack its own skills. */
static void skip_bundled_skills(struct agent_setup *setup)
{
	char *unpacked = path_resolve(setup->preset.folder, "skills/.system");

	if (access(unpacked, F_OK) < 0)
		add_override(setup, "skills.bundled.enabled", json_false());
	free(unpacked);
}

/* given is the user's config.toml with the profile and options laid over it. */
static int add_overrides(struct agent_setup *setup, json_t *given, struct error *err)
{
	bool searches = !text_is(jsonx_get_text(given, "web_search"), "disabled");

	/* Without a sandbox of its own Codex would search the live web, which no hook sees. */
	add_override(setup, "web_search",
		     jsonx_text(config_web_search_names[searches ? setup->web_search
								 : WEB_SEARCH_DISABLED]));
	add_override(setup, "sandbox_mode", jsonx_text("danger-full-access"));
	/* Under "never" it would refuse `rm -rf` itself, even after a review has allowed it. */
	add_override(setup, "approval_policy", jsonx_text("on-request"));
	/* The hook answers before either. With "user", `codex exec` warns that nobody is there. */
	add_override(setup, "approvals_reviewer",
		     jsonx_text(setup->agent->unattended ? "auto_review" : "user"));
	add_override(setup, "features.hooks", json_true());
	add_override(setup, "features.daemon_auto_start", json_false());
	set_folder_trust(setup, given);
	skip_bundled_skills(setup);
	if (adapter_add_ask_rules(setup, codex_ask_rules_read(&setup->preset, given), err) < 0)
		return -1;
	return add_hook(setup, err);
}

static int start_codex(struct agent_setup *setup, struct error *err)
{
	struct strlist operands = STRLIST_INIT;
	json_t *given = json_object();
	int rc = adapter_refuse_options(setup, "--remote --cloud", err);
	size_t i;

	if (rc == 0 && adapter_find_option(setup, "--approve-for-me --not-so-yolo"))
		rc = error_set(err, "give --approve-for-me to approvd run, not to codex");
	settings_merge(given, codex_config_read(&setup->preset, ""));
	for (i = 0; rc == 0 && !adapter_options_end(setup->args, i); i++)
		rc = read_option(setup, given, &i, err);
	for (i = 0; !adapter_options_end(setup->args, i); i++)
		strlist_add(&setup->agent->argv, setup->args[i]);
	adapter_add_operands(setup, VALUED_OPTIONS, &operands);
	setup->agent->unattended =
		operands.count && text_list_has("exec e review", operands.items[0]);
	if (rc == 0)
		rc = add_overrides(setup, given, err);
	strlist_add_all(&setup->agent->argv, setup->args + i);
	strlist_release(&operands);
	json_decref(given);
	return rc;
}

static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_install entry = { hook, HOOK_INSTALL_TIMEOUT_S, .as_shell_line = true,
					    MISSING_EVENT };
	/* Codex resolves the links in $CODEX_HOME, and in no other part of the key. */
	char *real = text_starts(getenv("CODEX_HOME") ? getenv("CODEX_HOME") : "", "/")
			     ? realpath(folder, NULL)
			     : NULL;
	char *hooks = path_resolve(real ? real : folder, "hooks.json");
	char *config = path_resolve(folder, "config.toml");
	json_t *before = NULL, *after = NULL;
	int rc = hook_install_plan(edits, hooks, &entry, &before, &after, err);
	json_t *old = codex_trust_records(before, hooks), *new = codex_trust_records(after, hooks);

	if (rc == 0)
		rc = codex_trust_plan(edits, config, old, new, err);
	json_decref(before);
	json_decref(after);
	json_decref(old);
	json_decref(new);
	free(real);
	free(hooks);
	free(config);
	return rc;
}

const struct adapter codex_adapter = {
	.format.name = "codex",
	.format.tools = tools,
	.format.has_terminal_tool = true,
	.format.asks_unbidden = codex_ask_rules_unbidden,
	.format.classify_row = codex_transcript_classify_row,
	.format.read_row = codex_transcript_read_row,
	.start = start_codex,
	.install = install,
	.find_api = codex_config_find_api,
};
