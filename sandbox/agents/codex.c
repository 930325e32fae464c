/* Codex. The hook and its trust go in through -c, which outranks the user's and the project's. */
#include "embedded/sandbox.h"
#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/config/config.h"
#include "sandbox/agents/rollout.h"
#include "sandbox/agents/startup.h"
#include "sandbox/agents/trust.h"

#define FLAGS_SOURCE "/<session-flags>/config.toml"
#define VALUED_OPTIONS                                                                           \
	"-c --config --enable --disable -i --image -m --model --local-provider -p --profile -s " \
	"--sandbox -C --cd --add-dir -a --ask-for-approval"

static const struct tool tools[] = {
	{ "Bash", TOOL_SHELL, "command" },
	{ "apply_patch", TOOL_PATCH, "command" },
	{ "view_image", TOOL_READ, "path" },
	{ "write_stdin", TOOL_TERMINAL, "chars" },
	{ "request_permissions", TOOL_PERMISSIONS, "permissions" },
	{ "request_user_input", TOOL_QUESTION, NULL },
	{ "spawn_agent", TOOL_INTERNAL, NULL },
	{ "multi_agent_v*", TOOL_INTERNAL, NULL },
	{ "collaboration*", TOOL_INTERNAL, NULL },
	{ "list_agent_models", TOOL_INTERNAL, NULL },
	{ "list_mcp_resource*", TOOL_INTERNAL, NULL },
	{ "create_goal", TOOL_INTERNAL, NULL },
	{ "get_goal", TOOL_INTERNAL, NULL },
	{ "update_goal", TOOL_INTERNAL, NULL },
	{ "update_plan", TOOL_INTERNAL, NULL },
	{ "tool_search", TOOL_INTERNAL, NULL },
	{ "clock*", TOOL_INTERNAL, NULL },
	{ 0 },
};

static json_t *make_handler(const struct hook_entry *entry, const struct event_type *type)
{
	char *line = settings_hook_line(entry->argv);
	json_t *handler =
		type->key ? json_pack("{sssosI}", "type", "command", "command", doc_text(line),
				      "timeout", (json_int_t)entry->timeout_s)
			  : NULL;

	if (event_decides(type->kind) && !strlist_has(entry->argv, "--shadow"))
		doc_set_text(handler, "onFailure", "block");
	free(line);
	return handler;
}

/* A JSON scalar is a TOML one too. */
static void add_toml(struct buf *out, json_t *value)
{
	const char *key, *comma = "";
	json_t *member;
	size_t i;

	if (!json_is_object(value) && !json_is_array(value)) {
		doc_dump(out, value);
		return;
	}
	buf_add_char(out, json_is_object(value) ? '{' : '[');
	json_object_foreach (value, key, member) {
		buf_printf(out, "%s\"%s\"=", comma, key);
		add_toml(out, member);
		comma = ",";
	}
	json_array_foreach (value, i, member) {
		buf_add_text(out, i ? "," : "");
		add_toml(out, member);
	}
	buf_add_char(out, json_is_object(value) ? '}' : ']');
}

static void add_override(struct startup *startup, const char *override)
{
	strlist_add(&startup->agent->argv, "-c");
	strlist_add(&startup->agent->argv, override);
}

static int add_hook(struct startup *startup, struct error *err)
{
	const struct hook_entry entry = { make_handler, &startup->hook, startup->timeout_s };
	json_t *settings = json_object(), *records, *hooks, *hash;
	int rc = settings_set_hook(settings, &entry, err);
	struct buf text = BUF_INIT;
	const char *key;

	hooks = json_object_get(settings, "hooks");
	records = trust_records(settings, FLAGS_SOURCE);
	json_object_foreach (records, key, hash)
		json_object_set_new(settings_table(hooks, "state"), key,
				    json_pack("{sbsO}", "enabled", true, "trusted_hash", hash));
	buf_add_text(&text, "hooks=");
	add_toml(&text, hooks);
	add_override(startup, text.data);
	buf_release(&text);
	json_decref(records);
	json_decref(settings);
	return rc;
}

static bool sets_key(const char *override, const char *key)
{
	override += strspn(override, " ");
	return text_starts(override, key) && strchr(".= ", override[strlen(key)]);
}

static int read_override(struct startup *startup, const char *override, struct error *err)
{
	const char *equals = strchr(override, '=');
	struct error ignored;
	json_t *settings = settings_parse_toml(override, &ignored);

	/* A value that is no TOML is a string. */
	if (!settings && equals) {
		char *quoted =
			mem_printf("%.*s='%s'", (int)(equals - override), override, equals + 1);

		settings = settings_parse_toml(quoted, &ignored);
		free(quoted);
	}
	preset_apply_settings(&startup->preset, startup->agent, settings);
	json_decref(settings);
	if (sets_key(override, "hooks") || sets_key(override, "features.hooks") ||
	    sets_key(override, "features.codex_hooks"))
		return error_set(err,
				 "codex -c %s would replace approvd's hook; put hooks of your "
				 "own in hooks.json",
				 override);
	return 0;
}

static void read_profile(struct startup *startup, const char *name)
{
	char *path = mem_printf("%s/%s.config.toml", startup->preset.folder, name);
	struct error ignored;
	json_t *settings = settings_read(path, &ignored);

	preset_apply_settings(&startup->preset, startup->agent, settings);
	json_decref(settings);
	free(path);
}

static int read_option(struct startup *startup, size_t *i, struct error *err)
{
	char *const *args = startup->args;
	const char *value;

	if (!startup->wrapped && (value = startup_value(args, i, "--config", 'c')))
		return read_override(startup, value, err);
	if ((value = startup_value(args, i, "--profile", 'p')))
		read_profile(startup, value);
	else if ((value = startup_value(args, i, "--disable", 0)) && text_ends(value, "hooks"))
		return error_set(err, "codex --disable %s would switch off approvd's hook", value);
	else if ((value = startup_value(args, i, "--sandbox", 's')) &&
		 !text_is(value, "danger-full-access"))
		return error_set(err,
				 "approvd is the sandbox here: give --sandbox %s to approvd run, "
				 "not to codex",
				 value);
	return 0;
}

/* Without a sandbox of its own Codex would search the live web, which no hook sees. */
static void pin_web_search(struct startup *startup)
{
	char *path = path_resolve(startup->preset.folder, "config.toml");
	struct error ignored;
	json_t *settings = settings_read(path, &ignored);
	enum web_search mode = text_is(doc_get_text(settings, "web_search"), "disabled")
				       ? WEB_SEARCH_DISABLED
				       : startup->config->web_search;
	char *override = mem_printf("web_search=\"%s\"", config_web_search_names[mode]);

	add_override(startup, override);
	free(override);
	json_decref(settings);
	free(path);
}

static void set_mode(struct startup *startup)
{
	static const char *const unattended[] = { "exec", "e", "review" };
	struct strlist operands = STRLIST_INIT;
	const char *first;

	startup_add_operands(startup, VALUED_OPTIONS, &operands);
	first = operands.count ? operands.items[0] : NULL;
	startup->agent->unattended = text_index(first, unattended, COUNT_OF(unattended)) >= 0;
	strlist_release(&operands);
}

static int start_codex(struct startup *startup, struct error *err)
{
	size_t end;

	if (startup_refuse(startup, "--remote --cloud", err) < 0)
		return -1;
	if (startup_find(startup, "--approve-for-me --not-so-yolo"))
		return error_set(err, "give --approve-for-me to approvd run, not to codex");
	for (end = 0; !startup_ends(startup->args, end); end++)
		if (read_option(startup, &end, err) < 0)
			return -1;
	for (size_t i = 0; i < end; i++)
		strlist_add(&startup->agent->argv, startup->args[i]);
	set_mode(startup);
	pin_web_search(startup);
	add_override(startup, "sandbox_mode=\"danger-full-access\"");
	/* Under "never" it would refuse `rm -rf` itself, even after a review has allowed it. */
	add_override(startup, "approval_policy=\"on-request\"");
	add_override(startup, "approvals_reviewer=\"user\"");
	add_override(startup, "features.hooks=true");
	add_override(startup, "features.daemon_auto_start=false");
	if (add_hook(startup, err) < 0)
		return -1;
	strlist_add_all(&startup->agent->argv, startup->args + end);
	return 0;
}

static int install(struct changes *changes, const char *folder, const struct strlist *hook,
		   struct error *err)
{
	const struct hook_entry entry = { make_handler, hook, SETTINGS_HOOK_TIMEOUT_S };
	/* Codex resolves the links in $CODEX_HOME, and in no other part of the key. */
	char *real = text_starts(getenv("CODEX_HOME") ? getenv("CODEX_HOME") : "", "/")
			     ? realpath(folder, NULL)
			     : NULL;
	char *hooks = path_resolve(real ? real : folder, "hooks.json");
	char *config = path_resolve(folder, "config.toml");
	json_t *before = NULL, *after = NULL;
	int rc = settings_plan_hook(changes, hooks, &entry, &before, &after, err);
	json_t *old = trust_records(before, hooks), *new = trust_records(after, hooks);

	if (rc == 0)
		rc = trust_plan(changes, config, old, new, err);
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
	.name = "codex",
	.preset = embedded_sandbox_agents_presets_codex_json,
	.tools = tools,
	.sort_row = rollout_sort_row,
	.read_row = rollout_read_row,
	.start = start_codex,
	.install = install,
};
